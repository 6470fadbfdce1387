"""From a strip's file to its rhythm and its pictures."""

from collections.abc import Mapping

import numpy as np

from overread import Case
from overread.arrays import Array
from overread.modality import Prepared
from overread.report.charts import chart
from overread.report.exhibits import Picture
from overread.tables.table import read_table
from overread_ecg import EcgOptions
from overread_ecg.beats import find_beats, p_wave_mv


def preprocess(case: Case, options: EcgOptions) -> Prepared:
    table = read_table(case.files[0])
    time_s, mv = np.array(table.numbers("time_s")), np.array(table.numbers(options.column))
    steps_s = np.diff(time_s)
    if np.ptp(time_s) < 8 or not 0 < steps_s.max() < min(0.0101, 1.5 * steps_s.min()):
        raise case.rejection("wrong-sampling", "a strip needs 8 s in even steps of at most 0.01 s. Check time_s.")
    rate_hz = 1 / steps_s.mean()
    if (beats := find_beats(mv, rate_hz)) is None:
        raise case.rejection("no-beats", "no heartbeats stand out. Check the electrodes, and record it again.")
    rr_ms = 1000 * np.diff(beats) / rate_hz
    rmssd_ms = np.sqrt(np.mean(np.diff(rr_ms) ** 2))
    rhythm = np.array([60_000 / rr_ms.mean(), rr_ms.std(ddof=1), rmssd_ms, p_wave_mv(mv, beats, rate_hz)])
    pictures: list[Picture] = []
    with chart(pictures, "Time (s)", "mV", size=(8, 2.2), png=True) as axes:
        axes.plot(time_s, mv, "-", time_s[beats], mv[beats], "o", linewidth=0.7, markersize=3)
    return Prepared({"rhythm": rhythm, "intervals": rr_ms}, {"strip.png": pictures[0].content})


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> dict[str, bytes]:
    pictures: list[Picture] = []
    with chart(pictures, "Beat", "Time since the last (ms)", png=True) as axes:
        axes.bar(np.arange(len(blocks["intervals"])) + 2, blocks["intervals"])
    return {"intervals": pictures[0].content}
