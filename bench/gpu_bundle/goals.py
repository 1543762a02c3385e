"""The figures by which the provider's speed is judged."""

from collections.abc import Mapping
from typing import NamedTuple


class Goal(NamedTuple):
    title: str
    earlier: float | None = None  # At `_EARLIER`.
    at_least: float | None = None
    at_most: float | None = None

    @property
    def wording(self) -> str:
        if self.at_least is not None:
            return f"At least {self.at_least:g}"
        return "" if self.at_most is None else f"At most {self.at_most:g}"

    def judge(self, figure: float) -> str:
        if self.at_least is not None:
            return "met" if figure >= self.at_least else "missed"
        if self.at_most is not None:
            return "met" if figure <= self.at_most else "missed"
        return ""


_EARLIER = "876d611 on an H100"

GOALS = {
    "race float32": Goal("Compiled PyTorch's time over ours: float32, geometric mean", 1.01, at_least=1.6),
    "race float32 1": Goal("... at batch 1", 1.16),
    "race float32 32": Goal("... at batch 32", 0.88),
    "race float32 32 transformers": Goal("... the transformers at batch 32", 0.89, at_least=2),
    "race float16": Goal("The same in float16", 0.61, at_least=1.25),
    "race float16 1": Goal("... at batch 1", 0.83),
    "race float16 32": Goal("... at batch 32", 0.45),
    "race worst": Goal("The worst case of either", 0.22, at_least=1),
    "untuned float32": Goal("The untuned set in float32"),
    "untuned float16": Goal("The untuned set in float16"),
    "untuned worst": Goal("The untuned set's worst case"),
    "lengths bert_base": Goal("BERT at a new length on every call, over warm", 2.37, at_most=1.2),
    "int8 resnet50_qdq": Goal("Time of ResNet-50 in QDQ form, over float32", 48, at_most=1.5),
    "int8 mobilenet_v2_qdq": Goal("Time of MobileNetV2 in QDQ form, over float32", at_most=1.5),
    "int8 minilm_int8": Goal("Time of MiniLM in dynamic int8, over float32", 20, at_most=1.5),
    "callers minilm": Goal("Throughput of eight callers on MiniLM, over one", 1.6, at_least=3),
    "token int4": Goal("A token of a 1.2B decoder in int4 at context 512, in ms", 8.15, at_most=0.7),
    "token float16": Goal("The same in float16", at_most=1.3),
    "prompt int4": Goal("Its prompt of 512 in int4, in ms", 30.7, at_most=6),
    "cores float": Goal(
        "On all of the CPU's cores, the better peer's time over ours: the float set", 1.07, at_least=1.4
    ),
    "cores worst": Goal("... its worst case", 0.81, at_least=1),
    "cores int8": Goal("... ResNet-50 in QDQ form", 0.78, at_least=1),
}


def format_goals(figures: Mapping[str, float]) -> str:
    lines = [f"| Measure | Now | {_EARLIER} | Goal | |", "|---|---|---|---|---|"]
    for name, goal in GOALS.items():
        now, verdict = (f"{figures[name]:.2f}", goal.judge(figures[name])) if name in figures else ("-", "")
        lines.append(f"| {goal.title} | {now} | {goal.earlier or ''} | {goal.wording} | {verdict} |")
    return "\n".join(lines)
