"""Allowances that refill at a steady rate, counted in this process."""

import threading
import time
from collections import Counter
from collections.abc import Hashable

from overread_runtime.record.audit import Entry

_MOST_HOLDERS = 20_000
_REFUSALS_AT_ONCE, _SECONDS_A_REFUSAL = 300, 6  # so a flood adds about 3 MB a day


class Allowances:
    """The generic cell rate algorithm: for each holder, only the time by which all that it has spent is repaid."""

    def __init__(self, credit_s: float) -> None:
        self._credit_s = credit_s
        self._repaid: dict[Hashable, float] = {}

    def spend(self, holder: Hashable, cost_s: float) -> float:
        """0 if it is granted, or else the seconds until it would be."""
        now = time.monotonic()
        debt_s = max(self._repaid.get(holder, now) - now, 0)
        if debt_s and debt_s + cost_s > self._credit_s:
            return min(debt_s, debt_s + cost_s - self._credit_s)
        if len(self._repaid) >= _MOST_HOLDERS:  # those who owe least are forgiven
            self._repaid = dict(sorted(self._repaid.items(), key=lambda pair: pair[1])[_MOST_HOLDERS // 2 :])
        self._repaid[holder] = now + debt_s + cost_s
        return 0


class Refusals:
    """Keeps a flood of refused calls from filling the audit trail: past an allowance, they are only counted."""

    def __init__(self) -> None:
        self._allowances = Allowances(_REFUSALS_AT_ONCE * _SECONDS_A_REFUSAL)
        self._counted = Counter[tuple[str | None, str | None]]()
        self._guard = threading.Lock()

    def is_listed(self, key: str | None, person: str | None) -> bool:
        """Whether this refusal gets an entry of its own. All strangers share one allowance."""
        with self._guard:
            if is_over := self._allowances.spend(key, _SECONDS_A_REFUSAL):
                self._counted[key, person] += 1
        return not is_over

    def take_counts(self) -> list[Entry]:
        with self._guard:
            counted, self._counted = self._counted, Counter()
        return [Entry("many_refusals", "refused", (), *who, calls=calls) for who, calls in counted.items()]
