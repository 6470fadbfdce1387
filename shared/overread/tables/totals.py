"""Tell a spreadsheet's closing rows of totals from cases whose category is "total" or "average"."""

import math
from collections.abc import Collection, Reversible, Sequence
from itertools import takewhile

from overread.cases import Value

_NAMES = ("total", "total:", "totals", "grand total", "sum", "mean", "average")
_ROUNDED = 0.05


def named_like_totals(leads: Reversible[str]) -> int:
    """How many of the last rows are, given their first cells."""
    return len([*takewhile(lambda lead: lead.casefold() in _NAMES, reversed(leads))])


def count(closing: int, first: Sequence[str | None], others: Collection[Sequence[Value]]) -> int:
    """How many of the `closing` rows are totals. Under categories, they are so only if they sum up the others."""
    above = [cell for cell in first[:-closing] if cell]
    if len(set(above)) > max(4, len(above) / 2) or all(any(map(str.isdigit, cell)) for cell in above):
        return closing  # under names or ids

    def is_total(back: int) -> bool:
        return all(_sums_up(column[-back], column[:-closing]) for column in others)

    return len([*takewhile(is_total, range(1, closing + 1))])


def _sums_up(cell: Value, above: Sequence[Value]) -> bool:
    if not isinstance(cell, float):
        return cell in (None, "-")
    numbers = [each for each in above if isinstance(each, float)]
    summaries = (sum(numbers), sum(numbers) / len(numbers), len(numbers)) if numbers else (cell,)  # words are counted
    return any(math.isclose(cell, summary, rel_tol=_ROUNDED) for summary in summaries)
