"""CPU seconds that HistomicsTK takes on a picture, run by cytology_speed.py in an environment of its own.

It uses the steps and defaults of its NucleiDetection command, and measures only morphometry and intensity.
"""

import sys
import time
import warnings

import numpy as np
from histomicstk.features import compute_nuclei_features
from histomicstk.preprocessing import color_deconvolution, color_normalization
from histomicstk.segmentation.nuclear import detect_nuclei_kofahi
from PIL import Image

MEAN, SPREAD = [8.63234435, -0.11501964, 0.03868433], [0.57506023, 0.10403329, 0.01364062]
STAINS = np.array([color_deconvolution.stain_color_map[name] for name in ("hematoxylin", "eosin", "null")]).T


def main(path: str) -> None:
    start = time.process_time()
    picture = color_normalization.reinhard(np.asarray(Image.open(path).convert("RGB")), MEAN, SPREAD)
    nuclear = color_deconvolution.color_deconvolution(picture, STAINS).Stains[..., 0].astype(float)
    labels = detect_nuclei_kofahi(nuclear, nuclear < 60, 6, 20, 80, 10)
    segmented = time.process_time()
    flags = dict.fromkeys(("fsd_features_flag", "gradient_features_flag", "haralick_features_flag"), False)
    table = compute_nuclei_features(labels, nuclear, **flags)
    print(segmented - start, time.process_time() - start, len(table))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in sys.argv[1:]:
        main(each)
