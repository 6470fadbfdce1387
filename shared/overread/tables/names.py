"""Match a column by its name, however it is spelt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")


def name_key(name: str) -> str:
    """Equal for `Mean Radius`, `mean_radius` and `mean-radius`."""
    return re.sub(r"[\s_.\-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def split_unit(name: str) -> tuple[str, str | None]:
    """`glucose (mg/dL)` is `glucose` in `mg/dL`."""
    unit = _UNIT.search(name)
    return (name[: unit.start()], unit[0].strip()[1:-1]) if unit and unit.start() else (name, None)


def match_names(wanted: Iterable[str], present: Sequence[str]) -> list[str | None]:
    """For each wanted name, the present one that means it.

    `glucose` and `glucose (mg/dL)` match. Two different units do not, nor does an ambiguous name.
    """
    exact = set(present)
    spelt, with_unit = defaultdict(list), defaultdict(list)
    for name in present:
        spelt[name_key(name)].append(name)
        with_unit[name_key(_UNIT.sub("", name))].append(name)

    def match(name: str) -> str | None:
        if name in exact:
            return name
        found = spelt[name_key(name)] or with_unit[name_key(name)] or spelt[name_key(_UNIT.sub("", name))]
        return found[0] if len(found) == 1 else None

    return [match(name) for name in wanted]


def some_of(names: Sequence[str], most: int = 8) -> str:
    """A list of names that stays short enough for a message."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
