"""What training would make of each column of a table."""

from collections import Counter

from overread.cases import File
from overread.tables.columns import MAX_CATEGORIES, learn_column
from overread.tables.names import name_key
from overread.tables.rows import LABEL_COLUMN, find_id, id_columns
from overread.tables.table import Table, read_table
from overread_client.previews import ColumnPreview, TablePreview

_LABEL_NAMES = (LABEL_COLUMN, "diagnosis", "class", "outcome", "target", "dx", "grade", "group")
_MOST_FAULTS = 100


def preview_table(file: File) -> TablePreview:
    table = read_table(file)
    ids = id_columns(table)
    values = table.values(name for name in table.columns if name not in ids)
    columns = []
    for name in table.columns:
        levels, codes, note = (None, None, None) if name in ids else learn_column(values[name])
        kind = "id" if name in ids else "unused" if not codes else "category" if levels else "number"
        columns.append(ColumnPreview(name=name, kind=kind, note=note and f"It {note}", **_as_typed(table, name)))
    could = {name_key(column.name): column.name for column in columns if column.classes and column.kind != "id"}
    faults = [f"Row {index + 1} {fault}" for index, fault in list(table.faults.items())[:_MOST_FAULTS]]
    label = next((could[key] for key in _LABEL_NAMES if key in could), None)
    return TablePreview(
        name=file.name, rows=table.length, columns=columns, label=label, id_column=find_id(table), faults=faults
    )


def _as_typed(table: Table, name: str) -> dict[str, object]:
    counts = Counter(text for text in table.texts(name) if text is not None)
    is_few = 1 < len(counts) <= min(MAX_CATEGORIES, max(counts.total() / 2, 2))
    return {
        "missing": table.length - counts.total(),
        "examples": [text[:60] for text in list(counts)[:4]],
        "classes": dict(counts.most_common()) if is_few else None,
    }
