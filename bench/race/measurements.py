"""What a race records about one engine on one case."""

import array
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.comparison import Outputs


@dataclass
class Measurements:
    """Times are in seconds. Once `failure` is set, the rest is incomplete."""

    engine: str
    label: str  # Tells apart two entries of one engine.
    version: str = ""
    failure: str | None = None
    error: float = 0.0  # Relative L2 against the reference, the worst of all heats.
    outputs: Outputs = ()  # Kept only where there is no reference.

    # One for each heat. The peak is what loading and running add to the process once its imports are done.
    first_result_times: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    import_bytes: list[int] = field(default_factory=list)

    round_times: list[float] = field(default_factory=list)  # The median latency of each burst.
    queued_shares: list[float] = field(default_factory=list)
    latencies: "array.array[float]" = field(default_factory=lambda: array.array("d"))

    @property
    def median_seconds(self) -> float:
        # Each round counts once. Pooling the runs would favour the quiet rounds, which fit more of them.
        return statistics.median(self.round_times)

    def add_burst(self, latencies: Sequence[float], queued_share: float) -> None:
        self.round_times.append(statistics.median(latencies))
        self.queued_shares.append(queued_share)
        self.latencies.extend(latencies)


def make_entries(engines: Sequence[str]) -> list[Measurements]:
    """Empty records for these engines. An engine that is named again gets a number."""
    entries = []
    for index, engine in enumerate(engines):
        occurrence = engines[: index + 1].count(engine)
        entries.append(Measurements(engine, label=engine if occurrence == 1 else f"{engine}#{occurrence}"))
    return entries
