"""What the text of a cell means: a number, a category or a gap."""

import math
import re
import unicodedata
from array import array
from collections.abc import Collection, Iterable, Sequence

from overread.cases import Value

_MISSING = {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "missing"}  # noqa: RUF001
_SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
LARGEST = 1e100  # its square still fits a float

# A limit such as "<5" counts as its bound, and "12 %" as 12.
_NOISE = re.compile(r"^[<>≤≥]=?|%$|(?<=\d)['’ ](?=\d{3})| ")  # noqa: RUF001
_NUMBERS = {
    ".": re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[+-]?\d+)?"),
    ",": re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)(e[+-]?\d+)?"),
}


def has_signs(column: Collection[Value]) -> bool:
    """Whether `-` is a result in this column, as it is beside `+`, `+/-` or a dipstick's `2+`. Else it is a gap."""
    return "-" in column and any(isinstance(c, str) and "+" in (c[:1], c[-1:]) and number(c) is None for c in column)


def is_missing(text: str, signs: bool = False) -> bool:
    if signs and text == "-":
        return False
    return text.casefold() in _MISSING or (text.startswith("#") and text.endswith(("!", "?")))  # as #DIV/0!


def number(text: str, decimal_mark: str = ".") -> float | None:
    digits = _NOISE.sub("", unicodedata.normalize("NFKC", text).replace("−", "-").lower())  # noqa: RUF001
    if not _NUMBERS[decimal_mark].fullmatch(digits):
        return None
    return float(digits.replace("," if decimal_mark == "." else ".", "").replace(",", "."))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some number among the texts can only be read with. `1,234` proves neither."""
    marks = set()
    for text in texts:
        if ("," in text and "," not in marks) or ("." in text and "." not in marks):
            readable = [mark for mark in ".," if number(text, mark) is not None]
            if len(readable) == 1:
                marks.add(readable[0])
    return marks


def plain_numbers(texts: Iterable[str]) -> Sequence[float] | None:
    """A column that holds nothing but plain numbers, read at once. Most large ones do."""
    try:
        numbers = array("d", map(float, (text if "_" not in text else "" for text in texts)))
    except ValueError:
        return None
    return numbers if sum(map(abs, numbers)) < LARGEST else None


def value(cell: Value, decimal_mark: str = ".", signs: bool = False) -> Value:
    """A finite number, text, or None for a gap. `signs` is whether its column `has_signs`."""
    if isinstance(cell, str):
        text = cell.strip()
        if is_missing(text, signs):
            return None
        parsed = number(text, decimal_mark)
        return parsed if parsed is not None and abs(parsed) < LARGEST else text
    if isinstance(cell, bool):
        return str(cell).lower()
    if cell is None or math.isnan(cell):
        return None
    return float(cell) if abs(cell) < LARGEST else str(cell)


def as_text(cell: object) -> str:
    """A spreadsheet's cell as its user sees it: the number 1 is `1`, not `1.0`."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def category(cell: float | str) -> str:
    """Equal for `Yes`, `yes` and `Y`."""
    text = " ".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split())
    return _SYNONYMS.get(text, text)
