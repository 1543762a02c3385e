"""Small graphs aimed at what accelerators get wrong: strides, broadcasting, odd sizes, narrow floats and fusions."""

from tests.providers.harness.case import Case
from tests.providers.harness.operators import (
    attention,
    elementwise,
    movement,
    networks,
    products,
    rows,
    signals,
    windows,
)


def operator_cases() -> list[Case]:
    families = (networks, products, windows, attention, rows, elementwise, movement, signals)
    return [case for family in families for case in family.cases.cases]
