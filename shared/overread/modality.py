"""The protocol that a modality follows, and the registry that finds one by its entry point."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Protocol, cast

from pydantic import Field, ValidationError

from overread.errors import WrongCall
from overread.plan import Judging
from overread.usual import Usual

if TYPE_CHECKING:
    from overread.arrays import Array
    from overread.cases import Case
    from overread.model import Model
    from overread.report.exhibits import Exhibit
    from overread.study import Study
    from overread.validation.search import Recipe, Shape

_ENTRY_POINTS = "overread.modalities"


class Options(Judging):
    """The options of every modality. A modality subclasses this to add its own."""

    coverage: float = Field(0.9, ge=0.5, lt=1, description="How often `plausible` holds the true class.")

    @property
    def covariates(self) -> tuple[str, ...]:
        """The attributes or scalars to regress out of every view."""
        return ()

    def wants(self, block: Block) -> bool:
        """Whether an optional block is measured."""
        return False


@dataclass(frozen=True)
class Block:
    """One cached result of measuring. Raise `version` whenever its numbers change.

    `scalars` names the numbers of a block that people read; it is empty for a plain array.
    Scalars are also candidates for the baseline of the best single variable.
    `options` names the options that change the block, which become part of its cache key.
    """

    name: str
    version: int
    scalars: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    optional: bool = False


@dataclass(frozen=True)
class Segment:
    """One structure in a mask: the pixels with its `value`, or else all but 0. `ml` names the scalar of its volume."""

    name: str
    snomed: str
    rgb: tuple[int, int, int]  # to show it in
    value: int | tuple[int, int, int] | None = None
    ml: str | None = None


@dataclass(frozen=True)
class Mask:
    """One of `Prepared.pictures` that lies on the input's own grid: a PNG, or for a series a `.nii.gz`."""

    picture: str
    segments: tuple[Segment, ...]


@dataclass(frozen=True)
class Prepared:
    """Named arrays to measure, and files to look at, named `artifact.suffix`.

    `missing` says, by name, why a scalar will be NaN.
    """

    arrays: Mapping[str, Array]
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    missing: Mapping[str, str] = field(default_factory=dict)


class Measurer(Protocol):
    """The module that turns files into numbers. None of it learns from other cases. It needs only `preprocess`."""

    def preprocess(self, case: Case, options: Any) -> Prepared:
        """Decode, check and align one case, or raise `Rejected`."""

    def measure(self, block: str, arrays: Mapping[str, Array], options: Any) -> Array:
        """One block of one case. It is empty if this case cannot have it."""

    def view(self, name: str, blocks: Mapping[str, Array]) -> Array:
        """The (cases, numbers) matrix that a recipe starts from, given each block stacked by case."""

    def view_names(self, name: str) -> tuple[str, ...]:
        """The names of a view's numbers, or none where they are pixels or the like."""

    def explain(self, view: str, blocks: Mapping[str, Array], attribution: Array) -> Mapping[str, bytes]:
        """PNG pictures of one case's evidence, given what each of its view's numbers adds to the log odds.

        A name with a suffix, such as `map.nii.gz`, is a file to download instead.
        """

    def duplicates(self, blocks: Mapping[str, Array]) -> Array:
        """(pairs, 2) indices of cases that are copies of each other, re-encoded ones too."""


class Learner(Protocol):
    """The module that lists what validation may choose from."""

    def search_space(self, options: Any, shape: Shape) -> list[Recipe]:
        """Candidate pipelines, with the default first, and at least one for each kind of classifier."""

    def exhibits(self, model: Model, study: Study) -> list[Exhibit]:
        """The modality's own part of the report."""


@dataclass(frozen=True)
class Modality:
    """A description that imports no science: it names the modules that hold it, and `Usual` fills their gaps.

    A modality without a measurer takes rows of a table as its cases. `companions` are the endings of
    files that join a case: with `.mask.png`, `a.mask.png` follows `a.jpg` in its files. With `several`, a case may
    hold several images. With `series`, a folder of DICOM images is one case, and reaches the measurer as a zip.
    `bids_suffix` names the scans that it takes from a BIDS data set. `unknown_share` is
    the share of held-out cases whose distance sets the default threshold, and `unknown_margin` stretches it.
    """

    name: str
    suffixes: tuple[str, ...]
    learner_module: str | None = None
    measurer_module: str | None = None
    companions: tuple[str, ...] = ()
    several: bool = False
    series: bool = False
    bids_suffix: str | None = None
    blocks: tuple[Block, ...] = ()
    report_views: tuple[str, ...] = ()  # views that its exhibits need, whichever the model uses
    masks: tuple[Mask, ...] = ()  # the first that a case has goes back to a PACS
    key_scalars: tuple[tuple[str, str], ...] = ()  # and so do these, each with its title
    options: type[Options] = Options
    quick: bool = True
    wide: bool = False  # its views have far more numbers than a cohort has cases, and every recipe starts with PCA
    unknown_share: float = 0.01
    unknown_margin: float = 1.5

    @property
    def takes_rows(self) -> bool:
        return self.measurer_module is None

    @property
    def measurer(self) -> Measurer:
        if self.measurer_module is None:
            raise WrongCall(f"The modality {self.name} takes rows, which need no measuring.")
        return cast(Measurer, _completed(self.measurer_module, self.blocks))

    @property
    def learner(self) -> Learner:
        return cast(Learner, _completed(self.learner_module, self.blocks))

    def parse_options(self, given: Mapping[str, Any]) -> Options:
        try:
            return self.options.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise WrongCall(
                f"Option {first['loc'][0]}={first['input']}: {first['msg']}. "
                f"The options of {self.name} are {', '.join(self.options.model_fields)}."
            ) from error

    def measuring_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that a block depends on."""
        return {name: value for name, value in given.items() if any(name in block.options for block in self.blocks)}

    def block_keys(self, options: Options) -> dict[str, str]:
        """For each block, the key under which it is cached."""
        values = options.model_dump(mode="json")
        wanted = (block for block in self.blocks if not block.optional or options.wants(block))
        return {b.name: json.dumps([b.version, *(values[name] for name in b.options)]) for b in wanted}


_completed = cache(Usual)


def modality_names() -> list[str]:
    return sorted(entry_points(group=_ENTRY_POINTS).names)


@cache
def find_modality(name: str) -> Modality:
    for entry in entry_points(group=_ENTRY_POINTS, name=name):
        return cast(Modality, entry.load())
    raise WrongCall(f"There is no modality {name!r}. Choose one of: {', '.join(modality_names())}.")
