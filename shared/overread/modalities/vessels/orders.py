"""Order segments from the optic disc, or in an angiogram from each tree's trunk.

A segment that reaches zone B is of first order, as the vessels that graders measure there are. A segment
that arises from another of its kind is one order higher. Nearer to the disc, vessels overlap too much to follow.
"""

import numpy as np
from scipy.spatial import KDTree

from overread.modalities.vessels.landmarks import ZONE_B, Disc
from overread.modalities.vessels.skeleton import Skeleton
from overread.modalities.vessels.tree import HIDDEN_GAPS, Course


def order_from_disc(courses: list[Course], disc: Disc, skeleton: Skeleton, gap: float) -> None:
    """`gap` is the longest break in the mask that may part a daughter from its parent."""
    courses += [arm for course in courses if (arm := _second_arm(course, disc))]
    roots = []
    for course in courses:
        away = abs(course.points - disc.centre)
        if away[0] > away[-1]:
            course.reverse()
        if away.min() < np.mean(ZONE_B) * disc.radius:
            roots.append(course)
    _spread(roots, courses, skeleton, gap)


def _second_arm(course: Course, disc: Disc) -> Course | None:
    """A course that runs in to the disc and out again is two vessels. It keeps one, and this is the other."""
    away = abs(course.points - disc.centre) / disc.radius
    apex = int(away.argmin())
    arms = (slice(apex + 1), slice(apex, None))
    if away[apex] > ZONE_B[0] or any(away[arm].max() < away[apex] + 0.3 or course.clear[arm].sum() < 6 for arm in arms):
        return None
    first, second = ((course.points[arm], course.depths[arm], course.clear[arm]) for arm in arms)
    course.points, course.depths, course.clear = first
    return Course(*second, course.vote)


def order_from_trunks(courses: list[Course], skeleton: Skeleton, gap: float) -> None:
    """Each tree's largest vessel is of first order, and starts at its wider end."""
    for course in sorted(courses, key=lambda course: -float((course.depths**2).sum())):
        if course.order is None:
            if not _tapers(course):
                course.reverse()
            _spread([course], courses, skeleton, gap)


def _tapers(course: Course) -> bool:
    depths = course.depths[course.clear]
    return bool(depths[: len(depths) // 2].mean() >= depths[len(depths) // 2 :].mean())


def _spread(generation: list[Course], courses: list[Course], skeleton: Skeleton, gap: float) -> None:
    order = 1
    for course in generation:
        course.order = order
    while generation:
        order += 1
        parents, generation = generation, []
        for kind in (-1, 0, 1):
            waiting = [c for c in courses if c.order is None and np.sign(c.vote) == kind]
            generation += _adopted([c for c in parents if np.sign(c.vote) == kind], waiting, skeleton, gap)
        for course in generation:
            course.order = order


def _adopted(parents: list[Course], waiting: list[Course], skeleton: Skeleton, gap: float) -> list[Course]:
    """Those of `waiting` that have an end at a parent. Each is turned to start there."""
    if not parents or not waiting:
        return []
    owners = [(parent, index) for parent in parents for index in range(len(parent.points))]
    points, depths = np.concatenate([p.points for p in parents]), np.concatenate([p.depths for p in parents])
    ends = np.array([course.points[[0, -1]] for course in waiting])
    distances, nearest = KDTree(points.view(float).reshape(-1, 2)).query(ends.view(float).reshape(-1, 2, 2))
    hidden = skeleton.covers(ends.ravel(), points[nearest.ravel()]).reshape(-1, 2)
    daughters = []
    for course, apart, places, covered in zip(waiting, distances - depths[nearest], nearest, hidden, strict=True):
        end = int(apart.argmin())
        allowed = HIDDEN_GAPS * gap / 2 if covered[end] else gap / 2
        if apart[end] < 1 or (apart[end] < allowed and _tapers(course) == (end == 0)):
            if end:
                course.reverse()
            course.parent, index = owners[places[end]]
            course.branching_angle_deg = _angle(course.parent, index, course, gap)
            daughters.append(course)
    return daughters


def _angle(parent: Course, index: int, daughter: Course, reach: float) -> float:
    """Between the two vessels that leave a fork, each followed from outside the junction for `reach` steps."""
    near = round(2 * parent.depths[index])
    arms = [points[near : near + round(reach)] for points in (parent.points[index:], daughter.points)]
    if min(map(len, arms)) < max(4, reach / 2):
        return np.nan
    first, second = (arm[len(arm) // 2 :].mean() - arm[: len(arm) // 2].mean() for arm in arms)
    return float(abs(np.angle(first * second.conjugate(), deg=True)))
