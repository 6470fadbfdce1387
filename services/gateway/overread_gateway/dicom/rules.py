"""Whether a rule takes an image, and why not."""

import re
from fnmatch import fnmatchcase

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_dict

from overread.errors import WrongCall
from overread.tables.names import name_key
from overread_client.dicom import DicomRule
from overread_gateway.dicom.headers import texts

_CALLER = "caller"


def as_spelt(name: str) -> str:
    """A tag's name as DICOM spells it, so that a slip of the pen cannot make a rule that never matches."""
    if name.lower() == _CALLER:
        return _CALLER
    if numbered := re.fullmatch(r"\(?([0-9a-fA-F]{4}),? ?([0-9a-fA-F]{4})\)?", name):
        return f"{numbered[1]},{numbered[2]}".upper()
    squeezed = name_key(name).replace(" ", "")
    if not (keyword := next((each for each in keyword_dict if each.lower() == squeezed), None)):
        raise WrongCall(f"{name!r} is no DICOM tag. Give a keyword such as SeriesDescription, 0008,103E or caller.")
    if dictionary_VR(keyword) == "SQ":
        raise WrongCall(f"{keyword} is a sequence. A rule can match only plain tags.")
    return keyword


def objection(rule: DicomRule, header: Dataset, caller: str) -> str | None:
    for patterns, wanted in ((rule.match, True), (rule.unless, False)):
        for name, pattern in patterns.items():
            values = [caller] if name == _CALLER else texts(header, _tag(name))
            whole = "\\".join(values)
            if any(_fits(each, pattern) for each in (whole, *values)) != wanted:
                found = f'it is "{whole[:64]}"' if whole else "it is empty"
                return f"{rule.name} {'needs' if wanted else 'excludes'} {name}={pattern}, and {found}"
    return None


def _tag(name: str) -> str | int:
    return int(name.replace(",", ""), 16) if "," in name else name


def _fits(value: str, pattern: str) -> bool:
    choices = pattern.casefold().replace("[", "[[]").split("|")
    return any(fnmatchcase(value.casefold(), choice.strip()) for choice in choices)
