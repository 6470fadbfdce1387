"""Classifiers, as scikit-learn estimators with calibrated probabilities."""

from overread.classifiers.base import Classifier
from overread.classifiers.grades import Grades
from overread.classifiers.knn import KNN
from overread.classifiers.linear import LDA, Logistic
from overread.classifiers.mixture import MixtureOfExperts
from overread.classifiers.robust_lp import RobustLP
from overread.classifiers.svm import SVM

__all__ = ["KNN", "LDA", "SVM", "Classifier", "Grades", "Logistic", "MixtureOfExperts", "RobustLP"]
