"""Overread's science: train, validate and read, with no queue, database or network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overread.cases import Case, File
    from overread.errors import CannotTrain, OverreadError, Rejected, UnreadableModel, WrongCall
    from overread.measuring import measure
    from overread.model import Model, load
    from overread.results import NOTICE, Reading
    from overread.training import train

__all__ = [
    "NOTICE",
    "CannotTrain",
    "Case",
    "File",
    "Model",
    "OverreadError",
    "Reading",
    "Rejected",
    "UnreadableModel",
    "WrongCall",
    "load",
    "measure",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on first use, lightest module first, so that each process loads only what it runs."""
    if name in __all__:
        for module in ("errors", "results", "cases", "measuring", "model", "training"):
            if found := getattr(import_module(f"overread.{module}"), name, None):
                return found
    raise AttributeError(f"module 'overread' has no attribute {name!r}")
