"""What a modality's measurer or learner may offer beyond its protocol. Test for each with `isinstance`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from overread.arrays import Array
    from overread.cases import Case
    from overread.frozen.guard import Guard
    from overread.results import Settled, Weighed
    from overread.validation.search import Recipe


@runtime_checkable
class Conditioned(Protocol):
    """A measurer whose numbers compare only between cases that were taken alike."""

    def conditions(self, blocks: Sequence[Mapping[str, Array]]) -> dict[str, Any]:
        """What a model must remember of its cases' blocks, as JSON. It may raise `CannotTrain`."""

    def mismatch(self, conditions: Mapping[str, Any], blocks: Mapping[str, Array]) -> str | None:
        """Why one case cannot be compared with that cohort, and the remedy."""


@runtime_checkable
class Guarded(Protocol):
    """A measurer with a test of its own for `unknown`."""

    def guard(self, blocks: Sequence[Mapping[str, Array]]) -> Guard | None:
        """Fitted to the blocks of a model's cases."""


@runtime_checkable
class Weighing(Protocol):
    """A measurer whose case is made of objects, such as nuclei."""

    def weigh(
        self, view: str, blocks: Mapping[str, Array], log_odds: Callable[[Array], Array], case: Case
    ) -> tuple[list[Weighed], dict[str, bytes]]:
        """The objects that weigh most, and PNG pictures. `log_odds` takes rows of the view. There may be no files."""


@runtime_checkable
class Settling(Protocol):
    """A measurer that moves rough outlines to the true boundaries."""

    def settle(self, case: Case, options: Any) -> list[Settled]:
        """What becomes of each outline or click among the case's companions."""


@runtime_checkable
class Baselined(Protocol):
    """A learner with trivial models of its own, which a good one must beat."""

    def baselines(self) -> dict[str, Recipe]: ...
