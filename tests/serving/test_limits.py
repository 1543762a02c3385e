"""Keys, limits, clients that leave, and the end of a server."""

import gzip
import signal
import socket
import time

import pytest

from bench.serving.process import ServerProcess
from sardonyx.serving import _command

FOREVER = 1 << 60
ENDLESS_TEXT = {"model": "decoder", "prompt": "a", "max_tokens": 1 << 30, "n": 100, "logit_bias": {"2": -100}}


def turns(count):
    return {"inputs": [{"name": "turns", "shape": [], "datatype": "INT64", "data": [count]}]}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def occupy(server):
    """Returns the connection of a request that runs until it is closed."""
    connection = server.send("/v2/models/count/infer", turns(FOREVER))
    wait_until(
        lambda: (
            server.metric("sardonyx_buffered_bytes") > 2**17 and not server.metric("sardonyx_queued_requests", "count")
        )
    )
    return connection


@pytest.fixture(scope="module")
def small(models):
    limits = ["--max-body", "1MiB", "--max-buffered", "1.5M", "--max-queue", "1", "--memory-limit", "64MB"]
    with ServerProcess.of_onnx_run(models / "count.onnx", models / "zeros.onnx", *limits) as process:
        yield process


def test_it_listens_on_loopback_and_refuses_web_pages(server):
    assert server.address == "127.0.0.1"
    assert server.request("/v2/models/count/infer", turns(1), {"Origin": "null"}).status == 403


def test_only_health_needs_no_key(models, monkeypatch):
    monkeypatch.setenv("SARDONYX_API_KEY", "secret")
    with ServerProcess.of_onnx_run(models / "count.onnx") as server:
        for path in ("/v2", "/metrics", "/v1/models", "/v2/models/count"):
            keys = ["", "Bearer wrong", "Bearer sécret", "secret", "Bearer secret"]
            assert [server.request(path, None, {"Authorization": key}).status for key in keys] == [401] * 4 + [200]
        assert server.request("/health").status == 200


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b" " * (2**20 + 1), {}, 413),
        (b" " * (2**18 + 1), {}, 413),
        ((b" " * 2**16,) * 17, {}, 413),
        (gzip.compress(b" " * 2**25), {"Content-Encoding": "gzip"}, 413),
        (gzip.compress(b"{}")[:-4], {"Content-Encoding": "gzip"}, 400),
        (b"{}", {"Content-Encoding": "br"}, 415),
    ],
    ids=["body", "json", "chunked", "compressed", "cut", "unknown"],
)
def test_a_body_has_limits(small, body, headers, status):
    assert small.request("/v2/models/count/infer", body, headers).status == status


def test_headers_have_a_limit(small):
    with socket.create_connection(("127.0.0.1", small.port)) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /health HTTP/1.1\r\nLong: " + b"a" * 2**26)


def test_a_run_that_needs_too_much_memory_fails_alone(small):
    def zeros(size):
        return small.request(
            "/v2/models/zeros/infer", {"inputs": [{"name": "size", "shape": [1], "datatype": "INT64", "data": [size]}]}
        )

    assert zeros(2**25).status == 413
    assert zeros(2).json()["outputs"][0]["data"] == [0, 0]


def test_a_full_queue_refuses_and_a_client_that_leaves_makes_room(small):
    running = occupy(small)
    waiting = small.send("/v2/models/count/infer", turns(3))
    wait_until(lambda: small.metric("sardonyx_queued_requests", "count") == 1)
    refused = small.request("/v2/models/count/infer", turns(1))
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    running.close()
    assert small.receive(waiting).json()["outputs"][0]["data"] == [3]


def test_unfinished_uploads_count_until_their_clients_leave(small):
    upload = small.send("/v2/models/count/infer", b" " * 900_000, {"Content-Length": "1000000"})
    wait_until(lambda: small.metric("sardonyx_buffered_bytes") > 900_000)
    assert small.request("/v2/models/count/infer", b" " * 900_000).status == 429
    upload.close()
    wait_until(lambda: small.metric("sardonyx_buffered_bytes") < 100_000)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_ends_its_texts(server, stream):
    before = server.metric("sardonyx_generated_tokens_total", "decoder")
    connection = server.send("/v1/completions", {**ENDLESS_TEXT, "stream": stream})
    wait_until(lambda: server.metric("sardonyx_queued_requests", "decoder") > 0)
    assert server.request("/v1/completions", ENDLESS_TEXT).status == 429
    connection.close()
    wait_until(lambda: server.metric("sardonyx_generating_texts", "decoder") == 0)
    assert server.metric("sardonyx_generated_tokens_total", "decoder") - before < 100 * 200


def test_a_request_past_its_time_is_stopped(models):
    with ServerProcess.of_onnx_run(models / "count.onnx", "--timeout", "1") as server:
        assert server.request("/v2/models/count/infer", turns(FOREVER)).status == 504
        assert server.request("/v2/models/count/infer", turns(1)).status == 200


def test_sigterm_lets_the_requests_under_way_finish(models):
    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    with ServerProcess.of_onnx_run(models / "count.onnx") as server:
        running, waiting = occupy(server), server.send("/v2/models/count/infer", turns(3))
        wait_until(lambda: server.metric("sardonyx_queued_requests", "count") == 1)
        server.process.send_signal(signal.SIGTERM)
        wait_until(is_closed)
        running.close()
        assert server.receive(waiting).json()["outputs"][0]["data"] == [3]
        assert server.process.wait(60) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.onnx", "absent.onnx"),
        ("count.onnx decoder/../count.onnx", "both be named 'count'"),
        ("count.onnx --api-key=", "API key is empty"),
        ("count.onnx --max-queue 0", "max_queue is 0"),
        ("count.onnx --port 70000", "cannot listen"),
        ("count.onnx --provider absent", "absent"),
    ],
)
def test_a_server_that_cannot_start_says_why(models, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(models)
    assert _command.main(["--port", "0", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
