"""What an erasure removes, in words."""

from overread_cli.output import when
from overread_client.custody import Erasure, Losses, Named, Preview

_WORDS = {
    "cases": ("case", "cases"),
    "readings": ("reading", "readings"),
    "reviews": ("review", "reviews"),
    "artifacts": ("file", "files"),
    "series": ("DICOM series", "DICOM series"),
    "members": ("place in a cohort", "places in cohorts"),
    "outbox": ("visit in capture's outbox", "visits in capture's outbox"),
}


def describe_preview(preview: Preview) -> str:
    lines = [f"This erases {_counts(preview)}." if preview.counts or preview.models else "No case has this patient id."]
    lines += map(_case, preview.cases)
    lines += [f"  and {more:,} more"] if (more := preview.counts.get("cases", 0) - len(preview.cases)) > 0 else []
    lines += withdrawals(preview, "will be")
    if preview.similar:
        lines += ["These mention the id or equal a case, and would stay. Add any that are the patient's with --case:"]
        lines += map(_case, preview.similar)
    return "\n".join(lines)


def describe_erasure(erasure: Erasure) -> str:
    state = f"is waiting for {erasure.waiting_for}" if erasure.waiting_for else "is done"
    first = f"Erasure {erasure.id} ({erasure.cause}, {when(erasure.created)}) {state}: {_counts(erasure)}."
    return "\n  ".join([first, *withdrawals(erasure), *(f"Warning: {warning}" for warning in erasure.warnings)])


def withdrawals(losses: Losses, verb: str = "is") -> list[str]:
    return [
        f"{each.model} {verb} withdrawn"
        + (" and trained again." if each.retrain else ", which leaves no live version." if each.live else ".")
        for each in losses.models
    ]


def _counts(losses: Losses) -> str:
    counts = [(losses.counts[kind], *words) for kind, words in _WORDS.items() if kind in losses.counts]
    return ", ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in counts) or "nothing"


def _case(case: Named) -> str:
    return f"  {case.id}  {case.modality}  {case.source}" + (f"  (patient {case.patient})" if case.patient else "")
