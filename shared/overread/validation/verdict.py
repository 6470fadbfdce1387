"""Say in plain words what the figures show."""

from overread.results import Comparison, Figures

_FEW = 20  # held-out groups
_WORTH_HAVING = 0.01  # of AUC
_USEFUL_AUC, _LARGE_GAIN = 0.7, 0.1  # an interval that reaches these has ruled out too little


def verdict(figures: Figures, single: Comparison | None, logistic: Comparison | None) -> str:
    auc = figures.auc
    if auc.value is None or auc.low is None or auc.high is None or figures.groups < _FEW:
        return f"Too few cases to tell: {figures.groups} independent ones were tested."
    if auc.low <= 0.5:
        opening = "Too few cases to tell" if auc.high > _USEFUL_AUC else "No better than chance"
        return f"{opening}: AUC {auc.value:.3f}, but anywhere from {auc.low:.2f} to {auc.high:.2f}."

    def against(other: Comparison) -> str:
        gain = other.auc_difference
        if (gain.low or 0) > 0 and (gain.value or 0) >= _WORTH_HAVING:
            opening = "Better than"
        elif (gain.high or 0) < 0 and (gain.value or 0) <= -_WORTH_HAVING:
            opening = "Worse than"
        elif (gain.high or 0) > _LARGE_GAIN:
            opening = "Too few cases to tell whether it is better than"
        else:
            opening = "No better than"
        return f"{opening} {other.name}: AUC {auc.value:.3f} against {other.auc.value:.3f}."

    said = [against(other) for other in (single, logistic) if other] or [f"Better than chance: AUC {auc.value:.3f}."]
    return " ".join(["It tells the classes apart poorly."] * (auc.value < _USEFUL_AUC) + said)
