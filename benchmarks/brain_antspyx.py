"""The peer's side of brain_speed.py, run in its own environment: N4, Atropos and SyN at their defaults.

It is given the brain mask, which it cannot make. It prints its seconds, without start-up or writing any file.
"""

import sys
import time

import ants

scan, mask, template = sys.argv[1:]
fixed = ants.image_read(template)
start, processor = time.perf_counter(), time.process_time()
image, inside = ants.image_read(scan), ants.image_read(mask)
inside = ants.copy_image_info(image, inside)
corrected = ants.n4_bias_field_correction(image, inside)
grey = ants.atropos(corrected, inside, m="[0.2,1x1x1]")["probabilityimages"][1]
registered = ants.registration(fixed, corrected * inside, "SyN")
ants.apply_transforms(fixed, grey, registered["fwdtransforms"])
print(time.perf_counter() - start, time.process_time() - processor)
