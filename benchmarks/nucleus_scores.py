"""How well found nuclei match outlined ones, and rough outlines to start snakes from."""

import cv2
import numpy as np
from skimage.draw import polygon as fill


def _overlaps(truth: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    truth, found = (np.unique(np.append(each, 0), return_inverse=True)[1][:-1] for each in (truth, found))
    table = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(table, (truth, found), 1)
    return table[1:, 1:], table.sum(axis=1)[1:], table.sum(axis=0)[1:]


def aji_and_f1(truth: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """Kumar's aggregated Jaccard index, and the F1 of detections whose intersection over union is above a half."""
    shared, true_areas, found_areas = _overlaps(truth, found)
    if not shared.size:
        return 0.0, 0.0
    unions = true_areas[:, None] + found_areas - shared
    best = (np.arange(len(shared)), (shared / unions).argmax(axis=1))
    met = shared[best] > 0
    unused = np.delete(found_areas, best[1][met]).sum()
    aji = shared[best].sum() / (np.where(met, unions[best], true_areas).sum() + unused)
    return float(aji), float(2 * (shared / unions > 0.5).sum() / sum(shared.shape))


def rough_outlines(truth: np.ndarray, seed: int, size: float) -> dict[int, np.ndarray]:
    """For each whole nucleus, eight corners as a hurried hand would put them: shifted, loose and shaky."""
    random, outlines = np.random.default_rng(seed), {}
    cut = {0, *truth[[0, -1]].ravel(), *truth[:, [0, -1]].ravel()}
    for number in sorted(set(np.unique(truth)) - cut):
        mask = (truth == number).astype(np.uint8)
        if mask.sum() >= 50:
            edge = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0] @ [1, 1j]
            radius, middle = np.sqrt(mask.sum() / np.pi), edge.mean()
            shift, *shakes = random.normal(0, radius, (9, 2)) @ [1, 1j]
            corners = edge[np.arange(8) * len(edge) // 8] - middle
            outlines[number] = (
                middle + corners * size * random.uniform(0.95, 1.25) + 0.17 * shift + 0.1 * np.array(shakes)
            )
    return outlines


def dice(polygon: np.ndarray, mask: np.ndarray) -> float:
    """`polygon` is complex, with pixels' centres at whole numbers."""
    rows, columns = fill(polygon.imag, polygon.real, mask.shape)
    return float(2 * mask[rows, columns].sum() / (len(rows) + mask.sum()))
