"""Overread's science: train, validate and read, with no queue, database or network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overread.cases import Case, File
    from overread.errors import (
        AbsentWeights,
        CannotTrain,
        HoldsCases,
        OverreadError,
        Rejected,
        UnreadableModel,
        WrongCall,
    )
    from overread.evaluation import evaluate
    from overread.measuring import measure
    from overread.model import Model, load
    from overread.report.export import export
    from overread.report.page import report_html
    from overread.results import NOTICE, Reading
    from overread.sharing.leaving import share
    from overread.training import train

__all__ = [
    "NOTICE",
    "AbsentWeights",
    "CannotTrain",
    "Case",
    "File",
    "HoldsCases",
    "Model",
    "OverreadError",
    "Reading",
    "Rejected",
    "UnreadableModel",
    "WrongCall",
    "evaluate",
    "export",
    "load",
    "measure",
    "report_html",
    "share",
    "train",
]


_MODULES = (
    "errors",
    "results",
    "cases",
    "measuring",
    "model",
    "sharing.leaving",
    "training",
    "evaluation",
    "report.export",
    "report.page",
)


def __getattr__(name: str) -> Any:
    """Import on first use, lightest module first, so that each process loads only what it runs."""
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"overread.{module}"), name, None):
                return found
    raise AttributeError(f"module 'overread' has no attribute {name!r}")
