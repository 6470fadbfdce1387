"""The pipelines that validation may choose from for cytology, and its part of the report."""

from dataclasses import replace

from overread.classifiers import Logistic, RobustLP
from overread.modalities.cytology import WDBC, CytologyOptions
from overread.model import Model
from overread.reducers import Encoder
from overread.report.exhibits import Exhibit
from overread.study import Study
from overread.validation.search import Recipe, Shape
from overread.validation.spaces import variable_space

_COLOUR = "mean colour alone"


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
    """The cohort's table already gives each feature by class."""
    scale, validation = model.conditions["um_per_px"], model.summary.validation
    sizes = "The files state no scale, so the model compares pixels. Keep to one microscope and objective."
    if scale:
        sizes = f"The model compares micrometres, and its cases' pixels measure {scale[0]:g} to {scale[1]:g} µm."
    found = [Exhibit("Scale", f"{sizes} The features have WDBC's names, but not its scale.")]
    colour = next((each.auc.value for each in validation.baselines if each.name == _COLOUR), None)
    if colour is not None and validation.auc.value is not None:
        said = (
            f"A field's mean red, green and blue alone reach an AUC of {colour:.3f} in the same folds, and the model "
            f"{validation.auc.value:.3f}. Colour changes with the staining batch, so group the cases by batch, "
            "and trust the model only for what it gains over that."
        )
        found.append(Exhibit("What colour alone can do", said))
    return found
