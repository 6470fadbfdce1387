"""Join a skeleton's branches into segments, and order those from the optic disc.

A segment is one vessel from where it arises to where it ends: it runs straight through a crossing,
and at a fork it follows the daughter that is most like it. The other daughter is one order higher.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.landmarks import Disc
from overread.modalities.vessels.skeleton import Skeleton

_SHARPEST_TURN = np.deg2rad(80)
_SURE_KIND = 0.4  # of a vote that runs from -1 for a vein to 1 for an artery
_ROOT_RADII = 1.5  # a vessel that comes this near to the disc's centre arises from the disc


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
    # The junctions at its two ends, and the junctions that it runs through, with the headings out of each.
    ends: list[tuple[int, complex]] = field(default_factory=list)
    passes: list[tuple[int, complex, complex]] = field(default_factory=list)

    def reverse(self) -> None:
        self.points, self.depths, self.clear = self.points[::-1], self.depths[::-1], self.clear[::-1]
        self.ends.reverse()
        self.passes = [(junction, ahead, behind) for junction, behind, ahead in self.passes]


def courses_of(skeleton: Skeleton, votes: Array) -> list[Course]:
    """`votes` holds, for each pixel of the skeleton, from -1 for a vein to 1 for an artery."""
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
    for numbers in meeting.values():
        pairs = sorted((_unlikeness(ends[a], ends[b]), a, b) for a, b in combinations(numbers, 2))
        for cost, a, b in pairs:
            if np.isfinite(cost) and a not in onward and b not in onward:
                onward[a], onward[b] = b, a

    courses, used = [], set(inner)
    for start in sorted(range(len(ends)), key=lambda number: number in onward):  # rings come last
        chain, at = [], start
        while at >= 0 and at // 2 not in used:
            used.add(at // 2)
            chain.append((ends[at], ends[at ^ 1]))
            at = onward.get(at ^ 1, -1)
        if chain:
            courses.append(_course(chain, junction_of, skeleton, votes))
    return courses


def _end(branch: int, pixels: list[int], skeleton: Skeleton, votes: Array) -> _End:
    reach = float(skeleton.depths[pixels[0]])
    near = pixels[min(round(reach), len(pixels) // 3) : round(5 * reach) + 10]
    step = complex(skeleton.points[near[-1]] - skeleton.points[near[0]])
    depth, vote = skeleton.depths[near].sum() / len(near), votes[pixels].sum() / len(pixels)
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
            span < 5
            and len(members[first]) == len(members[last]) == 1
            and _cross(*([e for e in meeting[pixel] if e.branch != end.branch] for pixel in (first, last)), span)
        ):
            inner.add(end.branch)
            joined = sorted({*members[first], *members[last]})
            members.update(dict.fromkeys(joined, joined))
    return {pixel: group[0] for pixel, group in members.items()}, inner


def _cross(here: list[_End], there: list[_End], span: float) -> bool:
    """Whether two forks are the sides of a shallow crossing: of an artery and a vein, or of two straight vessels."""
    if len(here) != 2 or len(there) != 2:
        return False
    if all(a.vote * b.vote < 0 for a, b in (here, there)):
        return True
    matched = (max(_unlikeness(here[0], a), _unlikeness(here[1], b)) for a, b in (there, there[::-1]))
    return span < 3 and min(matched) < 0.5


def _unlikeness(a: _End, b: _End) -> float:
    turn = abs(np.angle(-a.heading * b.heading.conjugate()))
    other_kinds = a.vote * b.vote < 0 and min(abs(a.vote), abs(b.vote)) > _SURE_KIND
    if a.branch == b.branch or turn > _SHARPEST_TURN or (other_kinds and turn > _SHARPEST_TURN / 4):
        return np.inf
    return float(turn + 2 * abs(np.log(a.depth / b.depth)) + abs(a.vote - b.vote))


def _course(chain: list[tuple[_End, _End]], junction_of: dict[int, int], skeleton: Skeleton, votes: Array) -> Course:
    clear = []
    for start, _ in chain:
        points = skeleton.points[start.pixels]
        first, last = 1.2 * skeleton.depths[[start.pixels[0], start.pixels[-1]]] + 1
        clear.append((abs(points - points[0]) > first) & (abs(points - points[-1]) > last))
    pixels = np.concatenate([start.pixels for start, _ in chain])
    depths = skeleton.depths[pixels]
    course = Course(
        skeleton.points[pixels], depths, np.concatenate(clear), float(votes[pixels] @ depths / depths.sum())
    )
    course.ends = [(junction_of[end.pixels[0]], end.heading) for end in (chain[0][0], chain[-1][1])]
    course.passes = [
        (junction_of[ahead.pixels[0]], behind.heading, ahead.heading)
        for (_, behind), (ahead, _) in zip(chain, chain[1:], strict=False)
    ]
    return course


def order_from_disc(courses: list[Course], disc: Disc) -> None:
    roots = []
    for course in courses:
        away = abs(course.points - disc.centre)
        if away[0] > away[-1]:
            course.reverse()
        if away.min() < _ROOT_RADII * disc.radius:
            roots.append(course)
    _spread(roots, _by_junction(courses))


def order_from_trunks(courses: list[Course]) -> None:
    """With no disc, each tree's largest vessel is of first order, and starts at its wider end."""
    meeting = _by_junction(courses)
    for course in sorted(courses, key=lambda course: -float((course.depths**2).sum())):
        if course.order is None:
            half = len(course.depths) // 2
            if course.depths[:half].mean() < course.depths[half:].mean():
                course.reverse()
            _spread([course], meeting)


def _by_junction(courses: list[Course]) -> dict[int, list[Course]]:
    """The segments that end at each junction. One that only passes there crosses, and is no daughter."""
    meeting = defaultdict(list)
    for course in courses:
        for junction, _ in course.ends:
            meeting[junction].append(course)
    return meeting


def _spread(generation: list[Course], meeting: dict[int, list[Course]]) -> None:
    for course in generation:
        course.order = 1
    order = 1
    while generation:
        parents, generation = sorted(generation, key=lambda course: -course.depths.mean()), []
        order += 1
        for parent in parents:
            for junction, onward in [*((at, ahead) for at, _, ahead in parent.passes), (parent.ends[1][0], None)]:
                for daughter in meeting[junction]:
                    if daughter.order is None and daughter.vote * parent.vote >= 0:
                        if daughter.ends[0][0] != junction:
                            daughter.reverse()
                        daughter.order, daughter.parent = order, parent
                        if onward:
                            daughter.branching_angle_deg = abs(np.angle(daughter.ends[0][1] / onward, deg=True))
                        generation.append(daughter)
