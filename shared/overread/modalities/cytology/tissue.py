"""How a field's nuclei lie and stain against their surroundings, which the paper's thirty features do not see.

Lengths are in the field's median nuclear radius, so that none depends on the magnification.
"""

import numpy as np

from overread.arrays import Array
from overread.modalities.cytology import TISSUE
from overread.modalities.cytology import contours as c
from overread.modalities.cytology.nuclei import tree
from overread.modalities.cytology.shape import elongations

_NEIGHBOURS = 3
_TOUCHING = 0.35  # radii between two outlines
_GLASS = 0.85  # of the field's white
_AROUND = np.array([2.0, 3.0, 4.0])  # radii from a nucleus's centre


def tissue(contours: Array, picture: Array, grey: Array) -> Array:
    """TISSUE for one field. It is NaN where the field has too few nuclei to have neighbours."""
    if len(contours) <= _NEIGHBOURS:
        return np.full(len(TISSUE), np.nan)
    middles, radii = c.centroids(contours), c.radii(contours)
    unit, centred = np.median(radii), contours - middles[:, None]
    nearby = tree(middles)
    distances, neighbours = (each[:, 1:] for each in nearby.query(nearby.data, _NEIGHBOURS + 1))
    gaps = (distances - radii[:, None] - radii[neighbours]) / unit
    axes = elongations(centred)
    step = max(1, max(grey.shape) // 512)
    white = max(float(np.percentile(picture[::step, ::step].max(axis=2), 99.5)), 1)
    shades = np.vstack([_shades(middles[some], centred[some], unit, grey, white) for some in c.batches(len(middles))])
    inside, rim, glass = shades.T
    sizes = np.percentile(radii, [10, 90])
    values = {
        "nuclear_share": c.areas(contours).sum()
        / grey.size
        / max((grey[::step, ::step] < _GLASS * white).mean(), 0.01),
        "neighbour_gap": np.median(gaps.mean(axis=1)),
        "gap_variation": np.log(distances.mean(axis=1)).std(),
        "touching_share": (gaps.min(axis=1) < _TOUCHING).mean(),
        "alignment": (axes[:, None] * axes[neighbours].conj()).real.mean() / (np.square(abs(axes)).mean() + 1e-3),
        "elongation": abs(axes).mean(),
        "size_spread": sizes[1] / sizes[0],
        "nuclear_contrast": np.median(rim - inside),
        "stain_variation": inside.std(),
        "glass_nearby": glass.mean(),
    }
    return np.array([values[name] for name in TISSUE])


def _shades(middles: Array, centred: Array, unit: float, grey: Array, white: float) -> Array:
    """For each nucleus, the log brightness of its inside and just outside, and the share of bare glass around it."""
    inside, rim = (
        np.log(c.sample(grey, middles[:, None, None] + centred[..., None] * np.array(factors)) + 8.0).mean(axis=(1, 2))
        for factors in ((0.3, 0.55, 0.75), (1.3, 1.5))
    )
    around = c.sample(grey, middles[:, None] + unit * (c.CIRCLE[::8, None] * _AROUND).ravel())
    return np.column_stack([inside, rim, (around > _GLASS * white).mean(axis=1)])
