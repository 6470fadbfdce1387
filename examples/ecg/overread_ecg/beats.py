"""Find the heartbeats in one lead by the energy of their QRS complexes."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, detrend, find_peaks, sosfiltfilt

from overread.arrays import Array

_QRS_HZ, _QRS_S, _REFRACTORY_S = (5, 20), 0.1, 0.25
_LEAST_BEATS = 4
_STANDS_OUT = 20  # a beat's energy over that of the quiet between beats
_P_WAVE_S = (-0.24, -0.07)  # from the beat


def find_beats(mv: Array, rate_hz: float) -> Array | None:
    """The samples at which the heart beats, or None if that cannot be told."""
    sharp = sosfiltfilt(butter(2, _QRS_HZ, "bandpass", fs=rate_hz, output="sos"), mv - mv[0])
    energy = uniform_filter1d(sharp**2, round(_QRS_S * rate_hz))
    peaks = find_peaks(energy, height=0.3 * np.quantile(energy, 0.98), distance=_REFRACTORY_S * rate_hz)[0]
    if len(peaks) < _LEAST_BEATS or np.median(energy[peaks]) <= _STANDS_OUT * np.quantile(energy, 0.4):
        return None
    around = _around(peaks, (-_QRS_S / 2, _QRS_S / 2), rate_hz).clip(0, len(mv) - 1)
    return around[np.arange(len(peaks)), abs(sharp[around]).argmax(axis=1)]


def p_wave_mv(mv: Array, beats: Array, rate_hz: float) -> float:
    """The height of what comes before the median beat. Fibrillating atria keep no time with it, and average out."""
    return float(np.ptp(detrend(np.median(detrend(mv[_around(beats[1:], _P_WAVE_S, rate_hz)]), axis=0))))


def _around(beats: Array, span_s: tuple[float, float], rate_hz: float) -> Array:
    return beats[:, None] + np.arange(*(round(each * rate_hz) for each in span_s))
