"""Leave-one-out on ORL with eigenfaces, against refitting OpenCV's recogniser, on one core.

    python3 -m venv contrib && contrib/bin/pip install "opencv-contrib-python-headless<5"
    ./run python -m benchmarks.faces_leave_one_out contrib/bin/python

Both get the same 92 x 112 images. OpenCV runs every twentieth fold, and its time is scaled up to all 400.
"""

import json
import subprocess
import sys
import time

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from overread.modalities.face.eigenfaces import leave_one_out
from tests.samples import DATA

EVERY = 20
PEER = f"""
import json, sys, time
import cv2, numpy as np
cv2.setNumThreads(1)
images, y = [cv2.imread(path, 0) for path in sys.argv[2:]], np.arange(400) // 10
start, predicted = time.process_time(), []
for fold in range(0, 400, {EVERY}):
    recogniser = cv2.face.EigenFaceRecognizer_create(int(sys.argv[1]))
    recogniser.train(images[:fold] + images[fold + 1 :], np.delete(y, fold))
    predicted.append(recogniser.predict(images[fold])[0])
print(json.dumps([{EVERY} * (time.process_time() - start), predicted]))
"""

if __name__ == "__main__":
    threadpool_limits(1)
    paths = sorted(map(str, DATA.glob("face/orl/s*/*.png")))
    X, y = np.array([cv2.imread(path, 0).ravel() for path in paths]), np.arange(400) // 10
    for components in (None, 80):
        start = time.process_time()
        predicted = leave_one_out(X, y, np.arange(400), components)
        ours = time.process_time() - start
        peer = subprocess.run([sys.argv[1], "-c", PEER, str(components or 0), *paths], capture_output=True, check=True)
        theirs, their_predictions = json.loads(peer.stdout)
        print(f"{components or 'all'} eigenfaces: {(predicted == y).mean():.2%} right in {ours:.2f} s;", end=" ")
        print(f"OpenCV {theirs:.0f} s, {theirs / ours:.0f} times as long")
        assert predicted[::EVERY].tolist() == their_predictions
        assert theirs >= 30 * ours
