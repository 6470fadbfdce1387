"""Train and validate a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from overread.abilities import Conditioned
from overread.arrays import Array
from overread.cases import Case
from overread.cohort.assembly import VARIABLES, Assembly, assemble
from overread.cohort.loading import Source, load_cohort
from overread.explain.attribution import reliance
from overread.frozen.atlas import Atlas
from overread.frozen.reference import Reference
from overread.frozen.steps import Encode
from overread.learned.views import kind_of, names_of
from overread.learned.weights import pinned
from overread.modality import Modality, find_modality
from overread.model import Model
from overread.plan import Judging, Plan, checked
from overread.results import LeftOut, Summary, Validation
from overread.study import Study
from overread.tables.columns import Columns
from overread.tables.names import some_of
from overread.validation.calibration import PATIENTS_TO_CALIBRATE
from overread.validation.folds import patients_by_class
from overread.validation.nested import Progress, Validated, validate
from overread.validation.search import fit_recipe
from overread.validation.summing_up import COMMONEST, sum_up
from overread.validation.unknown import guard_for, threshold_for


def train(
    modality: str,
    *inputs: Source,
    label: str | None = None,
    labels: str | Path | None = None,
    together: bool = False,
    **plan: Any,
) -> Model:
    """Train on paths or on lists of cases. Other keywords are the fields of `overread.plan.Plan`.

    With `together`, a patient's files are one case. Inputs that cannot be used are left out,
    and named in the model's `summary.notes`.
    """
    kind, asked = find_modality(modality), checked(Plan, label_column=label, **plan)
    asked.options = pinned(kind, asked.options)
    gathered, blocks = load_cohort(kind, inputs, asked.options, label, labels, asked.id_column, together)
    asked.id_column = gathered.id_column or asked.id_column
    notes = [f"Left out {rejected}" for rejected in gathered.rejected]
    left_out = LeftOut(unlabelled=gathered.unlabelled, rejected=len(notes))
    return fit_model(kind, gathered.cases, blocks, asked, left_out, notes)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The matrices are small, so more BLAS threads only wait on each other: ten times slower on a busy machine."""
    with threadpool_limits(1):
        yield


@_one_thread()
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
    measurer = None if modality.takes_rows else modality.measurer
    conditions: dict[str, Any] = measurer.conditions(blocks) if isinstance(measurer, Conditioned) else {}
    assembly = assemble(modality, cases, blocks, plan, options)
    cohort, labels = assembly.cohort, assembly.labels
    validated = validate(assembly.recipes, [*assembly.baselines.values()], cohort, assembly.scheme, plan.seed, progress)
    recipe, calibration, held = validated.chosen.recipe, validated.chosen.calibration, validated.folds[0] >= 0
    reference = Reference.of(validated.probabilities[0, 0, held], cohort.y[held], cohort.groups[held], options.coverage)
    if plan.ordered and labels.positive:
        reference = reference.with_cut(validated.probabilities[0, 0, held], cohort.y[held], labels.positive)
    validation = sum_up(assembly, validated, reference, ordered=plan.ordered is not None)
    columns = assembly.columns if modality.takes_rows else None
    threshold = threshold_for(modality, recipe, cohort, plan.seed) if options.threshold is None else options.threshold
    summary = Summary(
        modality=modality.name,
        classifier=recipe.classifier.kind,
        pipeline=str(recipe),
        classes=labels.classes,
        positive=None if labels.positive is None else labels.classes[labels.positive],
        cases=len(cases),
        left_out=left_out,
        columns=list(columns.names) if columns else None,
        label_column=plan.label_column,
        id_column=plan.id_column,
        options=options.model_dump(mode="json"),
        seed=plan.seed,
        threshold=threshold,
        coverage=options.coverage,
        validation=validation,
        warnings=assembly.remarks.warnings,
        notes=[*notes, *assembly.remarks.notes, *_small_classes(assembly, validation)],
    )
    X = assembly.whole_view(recipe.view)
    projector, scorer = fit_recipe(recipe, X, cohort.y)
    features, variables, shares = projector(X), columns, np.empty(0)
    if not columns and (names := names_of(modality, recipe.view)):
        variables = Columns.of(names, (None,) * len(names), X)
    if variables:
        assert isinstance(projector, Encode), "a view of named variables needs an Encoder as its features"
        shares = reliance(projector, lambda X: calibration.logits(scorer(X)), features)
    model = Model(
        description=summary.model_dump(mode="json"),
        block_keys=modality.block_keys(options),
        view=recipe.view,
        variables=variables,
        reliance=shares,
        projector=projector,
        scorer=scorer,
        calibration=calibration,
        reference=reference,
        atlas=Atlas.of(features),
        labels=cohort.y,
        sources=tuple(case.source for case in cases),
        study=_study(assembly, validated, plan, modality),
        covariates=assembly.covariates,
        conditions=conditions,
        guard=guard_for(modality, blocks, cohort, plan.seed),
        beside=None if kind_of(recipe.view) == "classic" else assembly.columns,
    )
    model.judging(Judging())  # refuses options that this model cannot honour
    return model


def _small_classes(assembly: Assembly, validation: Validation) -> list[str]:
    patients = patients_by_class(assembly.cohort.y, assembly.cohort.groups)
    small = [name for name, n in zip(assembly.labels.classes, patients, strict=True) if n < PATIENTS_TO_CALIBRATE]
    untested = [name for name, figures in validation.per_class.items() if not figures.validated]
    notes = {
        "Under nine patients, so calibration is pooled with the other classes and probabilities are shrunk": small,
        "Not validated, since no case of the class could be held out": untested,
    }
    return [f"{note}: {some_of(names)}." for note, names in notes.items() if names]


def _study(assembly: Assembly, validated: Validated, plan: Plan, modality: Modality) -> Study:
    cohort = assembly.cohort
    view = validated.chosen.recipe.view
    own = (view,) if kind_of(view) == "classic" else ()  # an embedding is too large to keep
    kept = () if modality.takes_rows or modality.wide else tuple(dict.fromkeys([*own, *modality.report_views]))
    return Study(
        columns=assembly.columns,
        values=cohort.views[VARIABLES],
        view_names=kept,
        views=tuple(cohort.views[name] for name in kept),
        y=cohort.y,
        groups=cohort.groups,
        folds=validated.folds,
        probabilities=validated.probabilities,
        searches=("the model", *assembly.baselines, COMMONEST),
        subgroups=assembly.subgroups,
        candidates=tuple(map(str, assembly.recipes if assembly.scheme.tuned else assembly.recipes[:1])),
        plan=plan.model_dump(mode="json", include=set(Plan.model_fields)),
        versions={name: version(name) for name in ("overread", "numpy", "scipy", "scikit-learn")},
    )
