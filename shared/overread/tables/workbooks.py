"""Read a workbook in a process of its own, which has only so much memory.

Calamine makes room for every cell between a sheet's first and last, so a few kilobytes can take gigabytes for each
sheet, and it aborts the process if it cannot have them. This file is run as a script, and imports nothing of ours.

It takes the workbook on stdin. Its first line of JSON has each visible sheet's name, height and width, the largest
first. Each further line is a row of that one, unless it has more cells than the argument allows.
"""

import json
import sys
from contextlib import suppress
from io import BytesIO

_MEMORY_BYTES, _MEMORY_PER_BYTE = 2 * 2**30, 10  # a cell takes 32 bytes, and about three in the file
UNREADABLE = 3  # its exit status


def _main(most_cells: int) -> None:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    data = sys.stdin.buffer.read()
    with suppress(ImportError, ValueError):  # Windows has no limits, and a lower one may be set already
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES + _MEMORY_PER_BYTE * len(data),) * 2)
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
    except BaseException as error:  # Rust's panics are no Exception
        sys.exit(1 if isinstance(error, MemoryError) or "limit exceeded" in str(error) else UNREADABLE)
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    print(json.dumps([(sheet.name, sheet.height, sheet.width) for sheet in sheets]))
    if sheets and 0 < sheets[0].height * sheets[0].width <= most_cells:
        encode = json.JSONEncoder(default=str).encode
        sys.stdout.writelines(f"{encode(row)}\n" for row in sheets[0].iter_rows() if row.count("") < len(row))


if __name__ == "__main__":
    _main(int(sys.argv[1]))
