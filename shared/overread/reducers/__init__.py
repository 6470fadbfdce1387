"""Reducers, as scikit-learn transformers that freeze into plain NumPy steps."""

from overread.reducers.base import Reducer
from overread.reducers.encoder import Encoder
from overread.reducers.pca import PCA
from overread.reducers.ranking import FisherRanking, Leading

__all__ = ["PCA", "Encoder", "FisherRanking", "Leading", "Reducer"]
