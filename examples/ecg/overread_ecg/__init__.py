"""The rhythm of one ECG lead. Every process loads this file, so it imports no science."""

from pydantic import Field

from overread.modality import Block, Modality, Options

RHYTHM = ("heart_rate_bpm", "rr_sd_ms", "rr_rmssd_ms", "p_wave_mv")


class EcgOptions(Options):
    column: str = Field("mv", description="The column that holds the lead, in millivolts.")


ECG = Modality(
    name="ecg",
    suffixes=(".csv",),
    measurer_module="overread_ecg.measurer",
    blocks=(Block("rhythm", 1, RHYTHM, options=("column",)), Block("intervals", 1, options=("column",))),
    options=EcgOptions,
)
