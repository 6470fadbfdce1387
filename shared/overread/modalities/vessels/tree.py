"""Join a skeleton's branches into segments.

A segment is one vessel from where it arises to where it ends: it runs straight through a crossing,
and at a fork it follows the daughter that is most like it. The other daughter starts a segment.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.skeleton import Skeleton

HIDDEN_GAPS = 2.5  # a break may be this much longer where another vessel lies over it

_SHARPEST_TURN = np.deg2rad(80)
_IN_LINE = np.cos(np.deg2rad(40))


@dataclass(frozen=True)
class _End:
    """A branch as it leaves a junction: its pixels from there on, and what it looks like nearby."""

    branch: int
    pixels: list[int]
    heading: complex
    depth: float
    vote: float


@dataclass
class Course:
    """A segment's pixels, from the disc outwards. `clear` marks those that lie outside junctions.

    `vote` is above 0 for an artery. `order` is None for a vessel that cannot be followed to the disc.
    """

    points: Array
    depths: Array
    clear: Array
    vote: float
    order: int | None = None
    parent: "Course | None" = None
    branching_angle_deg: float = np.nan

    def reverse(self) -> None:
        self.points, self.depths, self.clear = self.points[::-1], self.depths[::-1], self.clear[::-1]


def courses_of(skeleton: Skeleton, votes: Array, gap: float) -> list[Course]:
    """`votes` holds, for each pixel of the skeleton, from -1 for a vein to 1 for an artery.

    A vessel is followed across a break of up to `gap` pixels.
    """
    ends = [
        _end(number, pixels, skeleton, votes)
        for number, branch in enumerate(skeleton.branches)
        for pixels in (branch, branch[::-1])
    ]
    junction_of, inner = _junctions(ends, skeleton)
    meeting = defaultdict(list)
    for number, end in enumerate(ends):
        if end.branch not in inner:
            meeting[junction_of[end.pixels[0]]].append(number)
    onward: dict[int, int] = {}
    places = skeleton.points[[end.pixels[0] for end in ends]].tolist()

    def join(pairs: Iterable[tuple[int, int]]) -> None:
        for cost, a, b in sorted(
            (_unlikeness(ends[a], ends[b]) + abs(places[a] - places[b]) / gap, a, b) for a, b in pairs
        ):
            if np.isfinite(cost) and a not in onward and b not in onward:
                onward[a], onward[b] = b, a

    join(pair for numbers in meeting.values() for pair in combinations(numbers, 2))
    loose = [
        number
        for numbers in meeting.values()
        for number in numbers
        if not any(other in onward and ends[other].vote * ends[number].vote >= 0 for other in numbers)
    ]  # a daughter's end is not loose: it has its parent
    join(_bridges(ends, loose, skeleton, gap))

    courses, used = [], set(inner)
    for start in sorted(range(len(ends)), key=lambda number: number in onward):  # rings come last
        chain, at = [], start
        while at >= 0 and at // 2 not in used:
            used.add(at // 2)
            chain.append(ends[at])
            at = onward.get(at ^ 1, -1)
        if chain:
            courses.append(_course(chain, skeleton, votes))
    return courses


def _end(branch: int, pixels: list[int], skeleton: Skeleton, votes: Array) -> _End:
    reach = float(skeleton.depths[pixels[0]])
    near = pixels[min(round(reach), len(pixels) // 3) : round(5 * reach) + 10]
    further = pixels[min(round(reach), len(pixels) // 3) : round(15 * reach) + 20]
    step = complex(skeleton.points[near[-1]] - skeleton.points[near[0]])
    depth, vote = skeleton.depths[further].sum() / len(further), votes[pixels].sum() / len(pixels)
    return _End(branch, pixels, step / (abs(step) or 1), float(depth), float(vote))


def _junctions(ends: list[_End], skeleton: Skeleton) -> tuple[dict[int, int], set[int]]:
    """The junction of each end's pixel, and the branches inside junctions: thinning splits a crossing in two."""
    meeting = defaultdict(list)
    for end in ends:
        meeting[end.pixels[0]].append(end)
    members = {pixel: [pixel] for pixel in meeting}
    inner = set()
    for end in sorted(ends[::2], key=lambda end: len(end.pixels)):
        first, last = end.pixels[0], end.pixels[-1]
        if min(len(meeting[first]), len(meeting[last])) < 3:
            continue
        span = len(end.pixels) / (skeleton.depths[first] + skeleton.depths[last])
        if span < 1 or (
            span < 3
            and len(members[first]) == len(members[last]) == 1
            and _cross(*([e for e in meeting[pixel] if e.branch != end.branch] for pixel in (first, last)))
        ):
            inner.add(end.branch)
            joined = sorted({*members[first], *members[last]})
            members.update(dict.fromkeys(joined, joined))
    return {pixel: group[0] for pixel, group in members.items()}, inner


def _cross(here: list[_End], there: list[_End]) -> bool:
    """Whether two forks are the sides of a shallow crossing of two straight vessels."""
    if len(here) != 2 or len(there) != 2:
        return False
    return min(max(_unlikeness(here[0], a), _unlikeness(here[1], b)) for a, b in (there, there[::-1])) < 0.5


def _unlikeness(a: _End, b: _End) -> float:
    turn = abs(np.angle(-a.heading * b.heading.conjugate()))
    if a.branch == b.branch or turn > _SHARPEST_TURN:
        return np.inf
    return float(turn + 2 * abs(np.log(a.depth / b.depth)))


def _bridges(ends: list[_End], loose: list[int], skeleton: Skeleton, gap: float) -> list[tuple[int, int]]:
    """The pairs of loose ends that face each other across a break in the mask."""
    if not loose:
        return []
    places = skeleton.points[[ends[number].pixels[0] for number in loose]]
    headings = np.array([ends[number].heading for number in loose])
    across = places[:, None] - places
    behind = (across * headings[:, None].conj()).real > _IN_LINE * abs(across) - 3
    a, b = np.nonzero(np.triu(behind & behind.T & (abs(across) < HIDDEN_GAPS * gap), 1))
    near = (abs(across[a, b]) < gap / 2) | skeleton.covers(places[a], places[b])
    pairs = ((loose[one], loose[other]) for one, other in zip(a[near], b[near], strict=True))
    return [(one, other) for one, other in pairs if ends[one].vote * ends[other].vote >= 0]


def _course(chain: list[_End], skeleton: Skeleton, votes: Array) -> Course:
    clear = []
    for start in chain:
        points = skeleton.points[start.pixels]
        first, last = 1.2 * skeleton.depths[[start.pixels[0], start.pixels[-1]]] + 1
        clear.append((abs(points - points[0]) > first) & (abs(points - points[-1]) > last))
    pixels = np.concatenate([start.pixels for start in chain])
    depths = skeleton.depths[pixels]
    return Course(skeleton.points[pixels], depths, np.concatenate(clear), float(votes[pixels] @ depths / depths.sum()))
