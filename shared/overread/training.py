"""Train and validate a model."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from overread.arrays import Array
from overread.assembly import assemble
from overread.cases import Case, sift
from overread.errors import CannotTrain, WrongCall
from overread.frozen.atlas import Atlas
from overread.gathering import Gathered, gather_files, gather_tables
from overread.measuring import measure
from overread.modality import Modality, find_modality
from overread.model import Model
from overread.plan import Plan
from overread.results import LeftOut, Summary
from overread.validation.calibration import conformal_cuts
from overread.validation.metrics import figures
from overread.validation.nested import Progress, validate

_UNVALIDATED_THRESHOLD = 0.5  # as far from every case as two cases typically are from each other


def train(
    modality: str,
    *inputs: str | Path | Iterable[Case],
    label: str | None = None,
    labels: str | Path | None = None,
    **plan: Any,
) -> Model:
    """Train on paths or on lists of cases. Other keywords are the fields of `overread.plan.Plan`.

    Inputs that cannot be used are left out, and named in the model's `summary.notes`.
    """
    kind = find_modality(modality)
    try:
        asked = Plan(**plan)
    except ValidationError as error:
        first = error.errors()[0]
        raise WrongCall(f"{first['loc'][0]}={first['input']!r}: {first['msg']}.") from error
    kind.parse_options(asked.options)
    paths = [given for given in inputs if isinstance(given, str | Path)]
    if kind.takes_rows:
        gathered = gather_tables(paths, kind, label, asked.id_column)
    else:
        gathered = gather_files(paths, kind, labels, label, asked.id_column)
    gathered.add(case for given in inputs if not isinstance(given, str | Path) for case in given)
    asked.id_column = gathered.id_column or asked.id_column
    blocks = [] if kind.takes_rows else _measure(modality, gathered, asked.options)
    if gathered.rejected and not gathered.cases:
        raise CannotTrain(f"No case can be used. {gathered.rejected[0]}")
    notes = [f"Left out {rejected}" for rejected in gathered.rejected]
    left_out = LeftOut(unlabelled=gathered.unlabelled, rejected=len(notes))
    return fit_model(kind, gathered.cases, blocks, asked, left_out, notes)


def _measure(modality: str, gathered: Gathered, options: Mapping[str, Any]) -> list[Mapping[str, Array]]:
    """The blocks of the cases that stay in `gathered`."""
    blocks, rejected = sift(gathered.cases, lambda case: measure(modality, case, options).blocks)
    gathered.cases = [case for place, case in enumerate(gathered.cases) if place not in rejected]
    gathered.rejected += rejected.values()
    return blocks


def fit_model(
    modality: Modality,
    cases: Sequence[Case],
    blocks: Sequence[Mapping[str, Array]],
    plan: Plan,
    left_out: LeftOut,
    notes: Sequence[str] = (),
    progress: Progress = lambda done, total: None,
) -> Model:
    """Validate and fit on labelled cases that are already measured. Rows have no `blocks`."""
    options = modality.parse_options(plan.options)
    stacked = {block.name: np.array([each[block.name] for each in blocks]) for block in modality.blocks}
    # The matrices are small, so more BLAS threads only wait on each other and on the other services.
    with threadpool_limits(1):
        assembly = assemble(modality, cases, stacked, plan, options)
        cohort = assembly.cohort
        validated = validate(assembly.recipes, cohort, plan.seed, progress)
    fitted = validated.fitted
    validation = figures(
        validated.scheme, assembly.classes, cohort.y, cohort.groups,
        validated.held_out, validated.probabilities, ordered=plan.ordered is not None,
    )  # fmt: skip
    notes = [*notes, *assembly.notes]
    if unvalidated := [name for name, each in validation.per_class.items() if not each.validated]:
        notes.append(f"Not validated, for lack of a second independent case: {', '.join(unvalidated)}.")
    summary = Summary(
        modality=modality.name,
        classifier=fitted.recipe.classifier.kind,
        pipeline=str(fitted.recipe),
        classes=assembly.classes,
        positive=assembly.positive,
        cases=len(cases),
        left_out=left_out,
        columns=list(assembly.columns.names) if assembly.columns else None,
        id_column=plan.id_column,
        options=options.model_dump(mode="json"),
        seed=plan.seed,
        threshold=_threshold(modality, validated.similarities) if options.threshold is None else options.threshold,
        coverage=options.coverage,
        validation=validation,
        notes=notes,
    )
    return Model(
        description=summary.model_dump(mode="json"),
        columns=assembly.columns,
        block_keys=modality.block_keys(options),
        view=fitted.recipe.view,
        projector=fitted.projector,
        head=fitted.head,
        cuts=conformal_cuts(validated.probabilities, cohort.y[validated.held_out], options.coverage),
        atlas=Atlas.of(fitted.projector(cohort.views[fitted.recipe.view])),
        labels=cohort.y,
        sources=tuple(case.source for case in cases),
    )


def _threshold(modality: Modality, similarities: Array) -> float:
    """Similarity is 2^-(distance^2), so a margin on the distance is a power of the similarity."""
    if not len(similarities):
        return _UNVALIDATED_THRESHOLD
    least = np.quantile(similarities, modality.unknown_share, method="lower")
    return float(least ** (modality.unknown_margin**2))
