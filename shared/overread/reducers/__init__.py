"""Reducers, as scikit-learn transformers that freeze into plain NumPy steps."""

from overread.reducers.base import Reducer
from overread.reducers.encoder import BestVariable, Encoder
from overread.reducers.pca import PCA
from overread.reducers.ranking import FisherRanking, Leading
from overread.reducers.subset import BestSubset

__all__ = ["PCA", "BestSubset", "BestVariable", "Encoder", "FisherRanking", "Leading", "Reducer"]
