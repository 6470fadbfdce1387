"""The pipelines that validation may choose from for cytology, and its part of the report."""

from dataclasses import replace

import numpy as np

from overread.arrays import Array
from overread.classifiers import Logistic, RobustLP
from overread.modalities.cytology import FEATURES, POWERS, TISSUE, WDBC, CytologyOptions
from overread.model import Model
from overread.reducers import Encoder
from overread.report.exhibits import UNDEFINED, Exhibit
from overread.study import Study
from overread.validation.search import Recipe, Shape
from overread.validation.spaces import variable_space

_COLOUR = "mean colour alone"
_MOST_CLASSES = 8


def search_space(options: CytologyOptions, shape: Shape) -> list[Recipe]:
    """The paper's linear program competes by default. A mixture of experts needs more cases than slides give."""

    def on_request(recipe: Recipe) -> bool:
        if isinstance(recipe.classifier, RobustLP):
            return str(recipe.classifier) != str(RobustLP(l1=0.01))
        return recipe.on_request or recipe.classifier.kind == "me"

    views = [options.features] if options.features else ["tissue", "nuclei"]
    recipes = (each for view in views for each in variable_space(view, Shape(shape.cases, shape.classes, len(WDBC))))
    return [replace(recipe, on_request=on_request(recipe)) for recipe in recipes]


def baselines() -> dict[str, Recipe]:
    """Stains differ between batches, and a batch often holds more of one class."""
    return {_COLOUR: Recipe("colour", Encoder(), None, Logistic())}


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    scale, validation = model.conditions["um_per_px"], model.summary.validation
    unit = "µm" if scale else "px"
    units = [("", f" ({unit})", f" ({unit}²)")[power] for power in POWERS * 3] + [""] * len(TISSUE)
    X, classes = study.views[study.view_names.index("tissue")], model.summary.classes[:_MOST_CLASSES]
    rows = [
        [name + its_unit, *(_quartiles(column[study.y == label]) for label in range(len(classes)))]
        for name, its_unit, column in zip((*WDBC, *TISSUE), units, X.T, strict=True)
    ]
    sizes = (
        f"Sizes are in micrometres; the cohort's pixels measure {scale[0]:g} to {scale[1]:g} µm."
        if scale
        else "The files state no scale, so sizes are in pixels: read only pictures of one microscope and objective."
    )
    caption = f"Medians over cases, with quartiles. {sizes} The names are WDBC's, but its scale is not this one."
    found = [
        Exhibit(f"The nuclei's {len(FEATURES)} features", caption, [["Feature", *classes], *rows[: len(WDBC)]]),
        Exhibit("How the nuclei lie", "Lengths are in nuclear radii.", [["Feature", *classes], *rows[len(WDBC) :]]),
    ]
    colour = next((each.auc.value for each in validation.baselines if each.name == _COLOUR), None)
    if colour is not None and validation.auc.value is not None:
        said = (
            f"A field's mean red, green and blue alone reach an AUC of {colour:.3f} in the same folds, and the model "
            f"{validation.auc.value:.3f}. Colour changes with the staining batch, so give --group the batch, and "
            "trust the model for what it gains over that."
        )
        found.insert(0, Exhibit("What colour alone can do", said))
    return found


def _quartiles(values: Array) -> str:
    known = values[~np.isnan(values)]
    return "{1:.3g} ({0:.3g} to {2:.3g})".format(*np.percentile(known, [25, 50, 75])) if len(known) else UNDEFINED
