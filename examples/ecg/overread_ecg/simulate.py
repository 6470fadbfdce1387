"""Write made-up strips to try the modality on: `python -m overread_ecg.simulate FOLDER`."""

import sys
from pathlib import Path

import numpy as np

from overread.arrays import Array

_RATE_HZ, _LENGTH_S = 250, 10
# Each wave's time from the beat in s, its width in s and its height in mV: P, Q, R, S and T.
_WAVES = ((-0.16, 0.025, 0.15), (-0.03, 0.008, -0.1), (0, 0.011, 1.1), (0.03, 0.009, -0.25), (0.24, 0.045, 0.3))


def strip(fibrillating: bool, seed: int) -> tuple[Array, Array]:
    """Times and millivolts. In atrial fibrillation the beats are irregular, and a ripple replaces the P wave."""
    random, time_s = np.random.default_rng(seed), np.arange(_RATE_HZ * _LENGTH_S) / _RATE_HZ
    unevenness = random.uniform(0.15, 0.25) if fibrillating else random.uniform(0.01, 0.06)
    beats_s = np.cumsum(random.uniform(0.65, 1.05) * random.lognormal(0, unevenness, 30))
    mv = 0.1 * np.sin(time_s * random.uniform(1, 2)) + random.normal(0, 0.015, len(time_s))
    mv += 0.03 * fibrillating * np.sin(2 * np.pi * random.uniform(5, 8) * time_s)
    for at_s, width_s, height_mv in _WAVES[fibrillating:]:
        bumps = np.exp(-0.5 * ((time_s[:, None] - beats_s - at_s) / width_s) ** 2)
        mv += random.uniform(0.7, 1.3) * height_mv * bumps.sum(axis=1)
    return time_s, mv


def write(path: Path, time_s: Array, mv: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([time_s, mv]), "%.4f", ",", header="time_s,mv", comments="")


if __name__ == "__main__":
    for number in range(12):
        label = "fibrillation" if number % 2 else "sinus"
        write(Path(sys.argv[1], label, f"{number}.csv"), *strip(bool(number % 2), number))
