import numpy as np
import pytest

from bench.race.paired_ratios import Ratio, Verdict, median_interval, paired_ratio


@pytest.mark.parametrize(
    ("count", "confidence", "ranks"),
    [
        (0, 0.99, None),
        (5, 0.95, None),
        (6, 0.95, (1, 6)),
        (7, 0.99, None),
        (8, 0.99, (1, 8)),
        (20, 0.95, (6, 15)),
        (20, 0.99, (4, 17)),
        (100, 0.95, (40, 61)),
    ],
)
def test_interval_has_the_ranks_of_the_sign_test(count, confidence, ranks):
    assert median_interval(range(count, 0, -1), confidence) == ranks


def test_interval_survives_more_samples_than_a_float_can_count_outcomes_of():
    assert median_interval(range(1, 2001), confidence=0.95) == (956, 1045)


def test_interval_covers_the_median_of_skewed_noise():
    races = np.random.default_rng(0).lognormal(sigma=0.5, size=(2000, 30))

    intervals = [median_interval(race.tolist()) for race in races]

    assert sum(low <= 1 <= high for low, high in intervals) >= 0.99 * len(races)


def test_drift_that_both_engines_share_cancels():
    drift = np.linspace(1, 3, 12)

    ratio = paired_ratio(peer_times=1.1 * drift, our_times=drift)

    assert ratio.interval == pytest.approx((1.1, 1.1))
    assert ratio.verdict is Verdict.FASTER


def test_a_few_disturbed_rounds_do_not_move_the_ratio():
    ratio = paired_ratio(peer_times=[1.0] * 20, our_times=[2.0] * 17 + [50.0, 0.1, 90.0])

    assert ratio == Ratio(0.5, (0.5, 0.5), pairs=20)


def test_times_must_come_in_pairs():
    with pytest.raises(ValueError, match="shorter"):
        paired_ratio([1.0, 1.0], [1.0])


@pytest.mark.parametrize(
    ("interval", "verdict", "is_settled"),
    [
        (None, Verdict.TIE, False),
        ((0.90, 1.50), Verdict.TIE, False),
        ((1.01, 1.03), Verdict.TIE, True),
        ((0.97, 0.99), Verdict.TIE, True),
        ((1.05, 1.50), Verdict.FASTER, False),
        ((0.80, 0.82), Verdict.SLOWER, True),
    ],
)
def test_only_an_interval_clear_of_the_tie_margin_decides(interval, verdict, is_settled):
    ratio = Ratio(median=1.2, interval=interval, pairs=10)

    assert (ratio.verdict, ratio.is_settled) == (verdict, is_settled)
