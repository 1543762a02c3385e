"""What a server tells Prometheus."""

from collections.abc import Iterable, Mapping

import prometheus_client
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.requests import Request
from starlette.responses import Response

from sardonyx.serving._catalog import Model
from sardonyx.serving._decoder import Decoder

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models
        self._registry = registry = prometheus_client.CollectorRegistry()
        self._requests = prometheus_client.Counter(
            "sardonyx_requests", "Requests that have ended", ["model", "status"], registry=registry
        )
        self._seconds = prometheus_client.Histogram(
            "sardonyx_request_seconds", "Time to a whole response", ["model"], buckets=_SECONDS, registry=registry
        )
        self.buffered_bytes = prometheus_client.Gauge(
            "sardonyx_buffered_bytes", "Size of the requests and responses under way", registry=registry
        )
        prometheus_client.ProcessCollector(registry=registry)
        registry.register(self)

    def note_request(self, model: str, status: int, seconds: float) -> None:
        self._requests.labels(model, status).inc()
        if model and status == 200:
            self._seconds.labels(model).observe(seconds)

    def collect(self) -> Iterable[Metric]:
        queued = GaugeMetricFamily("sardonyx_queued_requests", "Requests that wait for a model", labels=["model"])
        runs = CounterMetricFamily("sardonyx_runs", "Runs of a model, each with one batch", labels=["model"])
        served = CounterMetricFamily("sardonyx_run_requests", "Requests that those runs served", labels=["model"])
        generating = GaugeMetricFamily("sardonyx_generating_texts", "Texts that a decoder is making", labels=["model"])
        tokens = CounterMetricFamily("sardonyx_generated_tokens", "Tokens of texts that have ended", labels=["model"])
        for name, model in self._models.items():
            if isinstance(model, Decoder):
                queued.add_metric([name], model.queued)
                generating.add_metric([name], model.generating)
                tokens.add_metric([name], model.generated_tokens)
            else:
                statistics = model.batcher.statistics
                queued.add_metric([name], statistics.queued)
                runs.add_metric([name], statistics.runs)
                served.add_metric([name], statistics.requests)
        return queued, runs, served, generating, tokens

    async def page(self, _request: Request) -> Response:
        text = prometheus_client.generate_latest(self._registry)
        return Response(text, media_type="text/plain; version=0.0.4")
