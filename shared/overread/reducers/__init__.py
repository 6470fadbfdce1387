"""Reducers, as scikit-learn transformers that freeze into plain NumPy steps."""

from overread.reducers.base import Reducer
from overread.reducers.chaining import InTurn
from overread.reducers.discriminants import Discriminants, SubsetEnumeration
from overread.reducers.encoder import BestVariable, Encoder
from overread.reducers.filtering import KMeansFilter
from overread.reducers.pca import PCA
from overread.reducers.ranking import FisherRanking, Leading
from overread.reducers.regressing import RegressOut
from overread.reducers.subset import BestSubset
from overread.reducers.voting import PartVotes

__all__ = [
    "PCA",
    "BestSubset",
    "BestVariable",
    "Discriminants",
    "Encoder",
    "FisherRanking",
    "InTurn",
    "KMeansFilter",
    "Leading",
    "PartVotes",
    "Reducer",
    "RegressOut",
    "SubsetEnumeration",
]
