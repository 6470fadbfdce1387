"""Ranges for estimators' parameters, in the form that scikit-learn checks."""

from numbers import Integral, Real

from sklearn.utils._param_validation import Interval, StrOptions

COUNT = Interval(Integral, 1, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="both")


def one_of(*words: str) -> object:
    return StrOptions(set(words))
