"""Compares two engines from times taken side by side, so that the machine's drift cancels in each pair."""

import enum
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# High, because the interval is consulted after every heat, and each look is a chance to be fooled.
CONFIDENCE = 0.99

# Two processes of one engine differ by about this much for as long as they live, by the luck of memory placement.
TIE_MARGIN = 0.02


class Verdict(enum.Enum):
    FASTER = "faster"
    SLOWER = "slower"
    TIE = "tie"


@dataclass(frozen=True)
class Ratio:
    """A peer's time over ours: above 1 we are faster. With too few pairs there is no interval."""

    median: float
    interval: tuple[float, float] | None
    pairs: int

    @property
    def verdict(self) -> Verdict:
        if self.interval is None:
            return Verdict.TIE
        low, high = self.interval
        if low > 1 + TIE_MARGIN:
            return Verdict.FASTER
        if high < 1 / (1 + TIE_MARGIN):
            return Verdict.SLOWER
        return Verdict.TIE

    @property
    def is_settled(self) -> bool:
        """Whether the interval is so narrow that more pairs would change little."""
        return self.interval is not None and self.interval[1] / self.interval[0] <= (1 + TIE_MARGIN) ** 2


def paired_ratio(peer_times: Sequence[float], our_times: Sequence[float]) -> Ratio:
    ratios = [peer / ours for peer, ours in zip(peer_times, our_times, strict=True)]
    return Ratio(statistics.median(ratios), median_interval(ratios), len(ratios))


def median_interval(samples: Sequence[float], confidence: float = CONFIDENCE) -> tuple[float, float] | None:
    """The sign test's interval for the median, which assumes nothing about the shape of the noise.

    Each sample falls below the true median with probability one half. So the median lies below the sample of rank k,
    counted from zero, as often as a fair coin shows at most k heads.
    """
    ordered = sorted(samples)
    count = len(ordered)
    interval = None
    outcomes = 0
    for rank in range(count // 2):
        outcomes += math.comb(count, rank)
        if 2 * outcomes / 2**count > 1 - confidence:
            break
        interval = (ordered[rank], ordered[-1 - rank])
    return interval
