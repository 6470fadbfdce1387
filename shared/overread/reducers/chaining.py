"""Several reducers as one."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.frozen.steps import Chain, Step
from overread.reducers.base import Reducer


class InTurn(Reducer):
    """Apply `reducers` one after another. Each learns from the cases that those before it kept."""

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"reducers": [tuple]}

    def __init__(self, reducers: tuple[Reducer, ...] = ()) -> None:
        self.reducers = reducers

    def freeze(self, X: Array, y: Array) -> Step:
        return self.learn(X, y)[0]

    def learn(self, X: Array, y: Array) -> tuple[Step, Array]:
        steps, cases = [], np.arange(len(y))
        for reducer in self.reducers:
            step, kept = reducer.learn(X, y)
            steps.append(step)
            X, y, cases = step(X[kept]), y[kept], cases[kept]
        return Chain(tuple(steps)), cases
