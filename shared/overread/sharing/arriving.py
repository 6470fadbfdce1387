"""Check a stranger's model file, in a process of its own whose time and memory are limited.

Run as a program, this reads the file on stdin, and writes the weights to keep on stdout, or the fault on stderr.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import fields, replace
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from overread.arrays import Array
from overread.errors import OverreadError, UnreadableModel
from overread.frozen.crowds import Crowds
from overread.frozen.predictors import Planes
from overread.frozen.storage import Part, dump_part, load_part, parts_in
from overread.model import Model
from overread.plan import Judging

_SECONDS, _BYTES = 60, 4 * 2**30
_MOST_PARTS, _MOST_TEXT_BYTES = 1000, 2**24
_REFUSED = 3  # the exit status
_ELSEWHERE = "It was trained and validated at another site. Test it on your own cases before you rely on its figures."


class NotAModel(OverreadError):
    code = "not-a-model"


def vetted(content: bytes) -> bytes:
    """The weights in a file that `share` or `Model.save` wrote, without any study or names of cases."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    env = {name: value for name, value in os.environ.items() if not name.startswith("OVERREAD_")} | one_thread
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-W", "ignore", "-m", __name__],
            input=content, env=env, capture_output=True, timeout=_SECONDS, check=False,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise NotAModel(f"The model did not read a case within {_SECONDS} s.") from None
    if done.returncode == _REFUSED:
        raise NotAModel(done.stderr.decode(errors="replace")[-1000:])
    if done.returncode:
        raise NotAModel("The file's parts do not fit together as a model. Export it again.")
    return done.stdout


def _checked(content: bytes) -> Model:
    if not isinstance(model := load_part(content), Model):
        raise UnreadableModel("The file is not an Overread model.")
    model = replace(model, sources=(), study=None)
    parts = [*parts_in(model)]
    _require(len(parts) <= _MOST_PARTS and all(map(_is_well_typed, parts)))
    _require(all(_ends(part) for part in parts if isinstance(part, Planes)))
    summary = model.summary.model_copy(update={"warnings": [*dict.fromkeys([_ELSEWHERE, *model.summary.warnings])]})
    description = summary.model_dump(mode="json")
    _require(_size_as_json(description) <= _MOST_TEXT_BYTES)
    if model.outdated_blocks:
        raise UnreadableModel("The site that trained it measures differently. Both need the same release of Overread.")
    _try_out(model)
    return replace(model, description=description)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("malformed")


def _size_as_json(value: object) -> int:
    """It raises for what the record could not store: a number that is not finite, or half a character."""
    return len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())


def _is_well_typed(part: Part) -> bool:
    hints = get_type_hints(type(part))
    return all(_fits(getattr(part, each.name), hints[each.name]) for each in fields(part))


def _fits(value: Any, hint: Any) -> bool:
    if hint == Array:
        return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim <= 3
    if isinstance(hint, UnionType) or str(hint).startswith("typing.Optional"):
        return any(_fits(value, each) for each in get_args(hint))
    if get_origin(hint) is tuple:
        return isinstance(value, tuple) and all(_fits(each, get_args(hint)[0]) for each in value)
    if isinstance(value, str | dict):
        _size_as_json(value)
    return isinstance(value, float | int if hint is float else get_origin(hint) or hint)


def _ends(planes: Planes) -> bool:
    """A plane leads only to later ones, so no case can go round in a circle."""
    return bool(((planes.children < 0) | (planes.children > np.arange(len(planes.children))[:, None])).all())


def _try_out(model: Model) -> None:
    """Its answers for made-up cases must be probabilities of its classes."""
    summary, variables = model.summary, model.variables
    classes = len(summary.classes)
    _require(classes >= 2 and max(Counter(summary.classes).values()) == 1 and 0 <= summary.threshold <= 1)
    _require(set(summary.validation.per_class) == set(summary.classes))
    _require(bool(model.columns) == model.modality.takes_rows == (summary.columns is not None))
    if isinstance(atlas := model.atlas, Crowds):
        _require(atlas.counts.shape == (classes,) and (atlas.counts > 0).all() and (atlas.spreads >= 0).all())
    else:
        _require(model.labels.shape == (len(atlas.features),) and set(model.labels.tolist()) <= set(range(classes)))
        _require(model.labels.dtype.kind in "iu")
    for columns in filter(None, (variables, model.covariates, model.beside)):
        _require(columns.quantiles.shape == (101, len(columns.names)) and len(columns.categories) == len(columns.names))
        _require(columns.cases > 0)
    X = np.vstack([variables.quantiles[::25], variables.quantiles[:1] * np.nan]) if variables else atlas.features[:5]
    X = np.column_stack([X, np.ones(len(X))]) if model.guard else X
    answers = model.answer(X, Judging())
    _require(answers.probabilities.shape == (len(X), classes) and (answers.probabilities >= 0).all())
    _require(np.allclose(answers.probabilities.sum(axis=1), 1))
    _size_as_json([*model.findings(X, answers, model._confirmed)])


def _main() -> None:
    import resource

    content = sys.stdin.buffer.read()
    if sys.platform == "linux":  # elsewhere the limit is not kept
        resource.setrlimit(resource.RLIMIT_DATA, (_BYTES, _BYTES))
    try:
        weights = dump_part(_checked(content))
    except OverreadError as error:
        sys.stderr.write(str(error))
        sys.exit(_REFUSED)
    _require(len(weights) <= 2 * len(content) + 2**16)  # many fields could name the same array
    sys.stdout.buffer.write(weights)


if __name__ == "__main__":
    _main()
