"""Take the effect of covariates, such as age and site, out of every column."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.constraints import COUNT
from overread.frozen.steps import Chain, Residuals
from overread.reducers.base import Reducer
from overread.reducers.encoder import Encoder


class RegressOut(Reducer):
    """Regress the last `covariates` columns out of the others by least squares, and `then` reduce what is left.

    `categorical` indexes the covariates whose numbers stand for categories. No label is looked at.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "then": [Reducer, None],
        "covariates": [COUNT],
        "categorical": [tuple],
    }

    def __init__(self, then: Reducer | None = None, covariates: int = 1, categorical: tuple[int, ...] = ()) -> None:
        self.then = then
        self.covariates = covariates
        self.categorical = categorical

    def freeze(self, X: Array, y: Array) -> Chain:
        if X.shape[1] <= self.covariates:
            raise ValueError(f"X has {X.shape[1]} feature(s), and needs more than its {self.covariates} covariates.")
        known = X[:, -self.covariates :].astype(float)
        encode = Encoder(self.categorical).freeze(known, y)
        design = encode(known)
        # The categories' columns add up to a constant, which the pseudo-inverse leaves alone.
        slopes = np.linalg.pinv(design - design.mean(axis=0), rtol=1e-8).astype(X.dtype) @ X[:, : -self.covariates]
        residuals = Residuals(self.covariates, encode, slopes)
        return Chain((residuals, self.then.freeze(residuals(X), y)) if self.then else (residuals,))
