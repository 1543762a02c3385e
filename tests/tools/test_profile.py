"""`onnx_run profile`."""

import json
from html.parser import HTMLParser

import onnx
import pytest

LIMITS = "--peak-gflops 100 --peak-gbps 10"

CHAIN = """graph (float[256, 256] x) => (float[256, 256] y) {
    square = MatMul(x, x)
    normal = LogSoftmax(square)
    y = MatMul(normal, x)
}"""

LOOP = """graph (float[64, 64] x) => (float[64, 64] y) <int64 count = {5}> {
    y = Loop(count, "", x) <body = body (int64 i, bool on, float[64, 64] value) => (bool on, float[64, 64] next) {
        next = MatMul(value, x)
    }>
}"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def attribute(self, name, tag=None):
        return [attributes[name] for each, attributes in self.elements if name in attributes and tag in (None, each)]


def test_costs_are_the_medians_of_the_trace(report, tmp_path, write_model):
    write_model(CHAIN)
    result = report(f"profile model.onnx --runs 3 --trace trace.json {LIMITS}")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == ["MatMul", "LogSoftmax", "MatMul", "run"] * 3

    for node in result["nodes"]:
        durations = sorted(event["dur"] for event in events if event["args"].get("node") == node["node"])
        assert node["ms"] == pytest.approx(durations[1] / 1000)
    times = [node["ms"] for node in result["nodes"]]
    assert times == sorted(times, reverse=True)

    operators = {each["op"]: each for each in result["operators"]}
    product, softmax = operators["MatMul"], operators["LogSoftmax"]
    assert (product["calls"], product["bound_by"], softmax["bound_by"]) == (2, "arithmetic", "memory")
    assert product["share_of_limit"] == pytest.approx(2 * 2 * 256**3 / 100e6 / product["ms"])
    assert softmax["share_of_limit"] == pytest.approx(2 * 4 * 256**2 / 10e6 / softmax["ms"])
    assert result["working_memory_bytes"] >= 4 * 256**2


def test_a_loop_does_not_count_the_time_of_its_body(report, tmp_path, write_model):
    write_model(LOOP)
    operators = {
        each["op"]: each for each in report(f"profile model.onnx --runs 1 --trace t.json {LIMITS}")["operators"]
    }
    (loop,) = (
        event for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if event["name"] == "Loop"
    )
    assert operators["MatMul"]["calls"] == 5
    assert sum(each["ms"] for each in operators.values()) == pytest.approx(loop["dur"] / 1000)


def test_the_table_shows_the_slowest_nodes_against_measured_limits(onnx_run, write_model):
    write_model(CHAIN)
    output = onnx_run("profile model.onnx --top 2")
    assert "67.2 MFLOP" in output
    assert "% of " in output
    assert output.split("The slowest 2 of 3 nodes:")[1].count("node with output") == 2


def test_the_page_stands_alone_and_names_stay_text(onnx_run, tmp_path, write_model):
    name = """</title><script src="x.js">'&amp;"""
    model = write_model(CHAIN)
    model.graph.node[1].name = name
    onnx.save(model, tmp_path / "<img>.onnx")
    onnx_run(f"profile <img>.onnx --html page.html {LIMITS}")

    page = Page(tmp_path / "page.html")
    assert name in page.text
    assert {tag for tag, _ in page.elements}.isdisjoint({"script", "img", "link"})
    assert page.attribute("aria-label", "svg") == ["Timeline", "Working memory"]
    assert sorted(page.attribute("href")) == [f"#{row}" for row in page.attribute("id") if row.startswith("node")]
    bars = sorted(zip(*(map(float, page.attribute(key, "rect")) for key in ("x", "width")), strict=True))
    assert len(bars) == 3
    assert all(
        x + width <= following + 0.02 for (x, width), (following, _) in zip(bars, [*bars[1:], (1000, 0)], strict=True)
    )


def test_the_balance_has_every_step_with_the_ideal_share_of_that_many_threads(report, write_model):
    write_model(CHAIN)
    result = report("profile model.onnx --balance 16 --runs 3")

    assert result["threads"] == 16
    assert sorted(step["op"] for step in result["steps"]) == ["LogSoftmax", "MatMul", "MatMul"]
    ideal, largest = (sum(step[key] for step in result["steps"]) for key in ("ideal_ms", "largest_ms"))
    assert result["balance"] == pytest.approx(ideal / largest)
    assert 1 / 16 <= result["balance"] <= 1


def test_one_thread_is_balanced(report, write_model):
    write_model(CHAIN)

    assert report("profile model.onnx --balance 1 --runs 1")["balance"] == pytest.approx(1)
