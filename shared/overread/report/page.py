"""The report: one HTML file that needs nothing else."""

from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from threadpoolctl import threadpool_limits

from overread.model import Model
from overread.report.cohort import cohort
from overread.report.exhibits import Exhibit
from overread.report.performance import performance
from overread.report.structure import structure
from overread.study import Study

_templates = Environment(loader=PackageLoader("overread.report", ""), autoescape=True, undefined=StrictUndefined)


def report_html(model: Model, name: str = "Model") -> str:
    """The model's report. It names no case."""
    study, summary = model.whole_study, model.summary
    with threadpool_limits(1):
        sections = {
            "How good it is": list(performance(model, study)),
            "Who was studied": list(cohort(model, study)),
            "How the classes lie": list(structure(model, study)),
            f"What the {summary.modality} model has learned": model.modality.learner.exhibits(model, study),
            "Methods": list(_methods(model, study)),
        }
    return _templates.get_template("page.html").render(name=name, summary=summary, sections=sections)


def _methods(model: Model, study: Study) -> Iterator[Exhibit]:
    summary, validation = model.summary, model.summary.validation
    counts = [figures.cases for figures in validation.per_class.values()]
    names = model.variables.names if model.variables else ()
    known = {
        "Outcome": f"{len(counts)} classes, as the department labelled them: {', '.join(summary.classes)}.",
        "Predictors": ", ".join(names[:100]) or f"The {summary.modality} modality's view {model.view}.",
        "Sample size": f"{summary.cases} cases; the smallest class has {min(counts)}"
        + (f", or {min(counts) / len(names):.1f} for each variable." if names else "."),
        "Data preparation": "Scaling, coding and reduction are fitted inside the training folds.",
        "Missing data": "A number becomes the training folds' median, and a category their shares.",
        "Model specification": summary.pipeline,
        "Model building": f"The first of {len(study.candidates)} candidates within a standard error of the least "
        f"log loss in five inner folds: {'; '.join(study.candidates)}."
        if len(study.candidates) > 1
        else "One pipeline, with no tuning.",
        "Internal validation": f"{validation.scheme}. A patient's cases, and duplicates, stay in one fold. "
        "Tables of figures average over repeats; charts and subgroups show the first.",
        "Class imbalance": "No resampling. Probabilities hold at the cohort's prevalence unless another is set.",
        "Model output": f"Calibrated probabilities; the classes that are plausible at {summary.coverage:.0%} coverage; "
        f"unknown below a similarity of {summary.threshold:.3g}.",
        "Fairness": f"Results by {', '.join(each.name for each in study.subgroups)}."
        if study.subgroups
        else "The cases carry no sex, age or site, so nothing is known of subgroups.",
        "Model updating": "None. A version never changes.",
        "Software": f"{', '.join(f'{name} {number}' for name, number in study.versions.items())}; seed {summary.seed}.",
    }
    caption = (
        "The TRIPOD+AI topics that the software can know. Authors add the background, data sources and dates, "
        "eligibility, how outcomes were confirmed and blinded, ethics, funding, registration, patient involvement, "
        "interpretation and limitations."
    )
    yield Exhibit("For TRIPOD+AI", caption, [["Topic", "This model"], *known.items()])
