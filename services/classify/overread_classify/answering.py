"""Put a request's question to its model."""

from functools import lru_cache

from overread.answers import Answers
from overread.arrays import Array
from overread.errors import WrongCall
from overread.model import Model
from overread.plan import Judging, checked
from overread_runtime.packing import unpack_matrix
from overread_runtime.stubs.classify_pb2 import AnswerRequest

_SETTINGS = frozenset(Judging.model_fields)


def answer(model: Model, question: AnswerRequest) -> tuple[Array, Answers]:
    """The inputs, and the answers to them."""
    inputs, width = question.inputs, model.width
    if not (inputs.rows and inputs.columns == width and len(inputs.values) == 8 * inputs.rows * width):
        raise WrongCall(f"The model takes one or more rows of {width} numbers.")
    X = unpack_matrix(inputs)
    return X, model.answer(X, judging_of(question))


def judging_of(question: AnswerRequest) -> Judging:
    return _checked(**{field.name: value for field, value in question.ListFields() if field.name in _SETTINGS})


@lru_cache
def _checked(**asked: float) -> Judging:
    return checked(Judging, **asked)
