"""A loop with no iterations gives no rows, of the shape that an iteration would have given."""

import numpy as np
import onnx.parser
import pytest

from tests.support import LEVELS, Model, check_model, open_session

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def model_of(nodes, opset=19, x=X, **feeds):
    text = f"""
    <ir_version: 9, opset_import: ["": {opset}]>
    main (float[{",".join(f"n{axis}" for axis in range(x.ndim))}] x, int64 count) => (float[] y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64 two = {{2}}, float half = {{0.5}}, bool yes = {{1}}> {{
        {nodes}
    }}"""
    feeds = {"x": x, "count": np.array(0)} | feeds
    return Model(onnx.parser.parse_model(text).SerializeToString(), feeds)


def loop(body, result="rows", declared="float[]"):
    return f"""{result} = Loop(count, "") <body = body (int64 i, bool go) => (bool again, {declared} row) {{
        again = Identity(go)
        {body}
    }}>"""


BODIES = {
    "a row": "row = Gather(x, i)",
    "a product": "r = Gather(x, i)  t = Transpose(x)  row = MatMul(r, t)",
    "a slice": "a = Unsqueeze(i, zero)  b = Add(a, one)  row = Slice(x, a, b, zero)",
    "a computed shape": "s = Shape(x)  d = Mul(s, two)  row = ConstantOfShape(d)",
    "a shape computed in floats": """
        s = Shape(x)  f = Cast<to = 1>(s)  h = Mul(f, half)  c = Ceil(h)
        d = Cast<to = 7>(c)  row = ConstantOfShape(d)""",
    "a branch": """
        odd = Cast<to = 9>(i)
        row = If(odd) <then_branch = a () => (float[] p) { p = Neg(x) },
                       else_branch = b () => (float[] q) { q = Abs(x) }>""",
    "an inner loop": """
        row = Loop(two, yes) <body = inner (int64 j, bool on) => (bool still, float[] part) {
            still = Identity(on)
            part = Gather(x, j)
        }>""",
    "an inner scan": "row = Scan<num_scan_inputs = 1, body = inner (float[] r) => (float[] n) { n = Neg(r) }>(x)",
    "joined members": "q = SequenceConstruct(x, x)  row = ConcatFromSequence<axis = 0>(q)",
    "stacked members": "q = SequenceConstruct(x, x, x, x)  row = ConcatFromSequence<axis = -1, new_axis = 1>(q)",
    "a part": "q = SplitToSequence(x)  row = SequenceAt(q, i)",
    "a part without its axis": "q = SplitToSequence<axis = 1, keepdims = 0>(x)  row = SequenceAt(q, i)",
    "the first of uneven parts": "q = SplitToSequence<axis = 1>(x, two)  row = SequenceAt(q, i)",
    "the last of uneven parts": """
        q = SplitToSequence<axis = 1>(x, two)  n = Constant<value_int = -1>()  row = SequenceAt(q, n)""",
    "listed parts": """
        sizes = Constant<value_ints = [1, 0, 2]>()  q = SplitToSequence<axis = 1>(x, sizes)
        row = SequenceAt(q, two)""",
    "inserted members": """
        e = SequenceEmpty()  r = Slice(x, zero, one, zero)  a = SequenceInsert(e, x)  b = SequenceInsert(a, r, i)
        row = ConcatFromSequence<axis = 0>(b)""",
    "an erased member": """
        q = SplitToSequence<axis = 1>(x, two)  e = SequenceErase(q)  row = ConcatFromSequence<axis = 1>(e)""",
    "a length": "q = SplitToSequence(x)  n = SequenceLength(q)  d = Unsqueeze(n, zero)  row = ConstantOfShape(d)",
    "a map over uneven parts": """
        q = SplitToSequence<axis = 1>(x, two)
        m = SequenceMap<body = inner (float[] p) => (float[] t) { t = Transpose(p) }>(q)
        row = ConcatFromSequence<axis = 0>(m)""",
    "an optional sequence": """
        q = SplitToSequence(x)  o = Optional(q)  g = OptionalGetElement(o)  row = ConcatFromSequence<axis = 1>(g)""",
    "a branch of sequences": """
        odd = Cast<to = 9>(i)
        q = If(odd) <then_branch = a () => (seq(float[]) p) { p = SplitToSequence(x) },
                     else_branch = b () => (seq(float[]) s) { n = Neg(x)  s = SplitToSequence(n) }>
        row = ConcatFromSequence<axis = 1>(q)""",
    "an inner loop that appends": """
        first = SequenceConstruct(x)
        q = Loop(two, yes, first) <body = inner (int64 j, bool on, seq(float[]) s) => (bool still, seq(float[]) more) {
            still = Identity(on)
            part = Slice(x, zero, one, zero)
            more = SequenceInsert(s, part)
        }>
        row = ConcatFromSequence<axis = 0>(q)""",
}


def shapes_of(model):
    return {open_session(model, level).run(None, model.feeds)[0].shape for level in LEVELS}


@pytest.mark.parametrize("body", BODIES)
def test_no_rows_have_the_shape_of_one(body):
    nodes = loop(BODIES[body], "y")
    (one_row,) = shapes_of(model_of(nodes, count=np.array(1)))
    assert shapes_of(model_of(nodes)) == {(0, *one_row[1:])}


def test_a_loop_over_the_rows_of_an_empty_input():
    body = "a = Unsqueeze(i, zero)  b = Add(a, one)  r = Slice(x, a, b, zero)  row = Squeeze(r, zero)"
    assert shapes_of(model_of(loop(body, "y"), x=X[:0])) == {(0, 3)}


def test_a_condition_that_is_false_at_once_and_a_carried_value():
    nodes = """
        no = Not(yes)
        last, y = Loop("", no, x) <body = body (int64 i, bool go, float[] sum)
                                      => (bool again, float[] next, float[] row) {
            again = Identity(go)
            next = Add(sum, x)
            row = Transpose(sum)
        }>"""
    assert shapes_of(model_of(nodes)) == {(0, 3, 2)}


def test_members_of_a_sequence():
    assert shapes_of(model_of("list = SequenceConstruct(x, x)" + loop("row = SequenceAt(list, i)", "y"))) == {(0, 2, 3)}


def test_a_sequence_from_outside_whose_members_differ():
    parts = "list = SplitToSequence<axis = 1>(x, two)"
    assert shapes_of(model_of(parts + loop("row = ConcatFromSequence<axis = 1>(list)", "y"))) == {(0, 2, 3)}
    body = "back = Constant<value_int = -1>()  n = Sub(back, i)  row = SequenceAt(list, n)"
    assert shapes_of(model_of(parts + loop(body, "y"))) == {(0, 2, 1)}


@pytest.mark.parametrize(
    ("consumer", "expected"),
    [
        ("y = Concat<axis = 0>(rows, x)", X),
        ("y = Concat<axis = -2>(x, rows, x)", np.concatenate([X, X])),
        ("s = SequenceConstruct(rows, x)  y = ConcatFromSequence<axis = 0>(s)", X),
        ("sum = ReduceSum(rows, zero)  y = Add(sum, x)", X),
        ("t = Transpose(x)  y = MatMul(rows, t)", np.zeros((0, 2), np.float32)),
        ("t = Transpose(rows)  y = MatMul(t, rows)", np.zeros((3, 3), np.float32)),
    ],
)
def test_readers_of_no_rows(consumer, expected):
    check_model(model_of(loop(BODIES["a row"], declared="float[width]") + consumer), expected)


@pytest.mark.parametrize(
    "consumer",
    [
        "y = Concat<axis = 0>(rows, x)",
        "y = Concat<axis = 0>(x, rows)",
        "s = SequenceConstruct(rows, x)  y = ConcatFromSequence<axis = 0>(s)",
    ],
)
def test_rows_whose_width_only_the_data_could_tell_join_any(consumer):
    body = "r = Gather(x, i)  row = Unique(r)"
    check_model(model_of(loop(body, declared="float[width]") + consumer), X)


@pytest.mark.parametrize(("axis", "expected"), [(0, (0, 6)), (1, (6, 0)), (-1, (6, 0))])
def test_a_scan_of_nothing(axis, expected):
    body = "body = body (float[] r) => (float[] twice) { twice = Concat<axis = 0>(r, r) }"
    nodes = f"y = Scan<num_scan_inputs = 1, scan_output_axes = [{axis}], {body}>(x)"
    assert shapes_of(model_of(nodes, x=X[:0])) == {expected}


def test_an_entry_of_a_batched_scan_with_no_steps_is_zeros():
    nodes = """
        lengths = Concat<axis = 0>(zero, one)
        y = Scan<num_scan_inputs = 1, body = body (float[] r) => (float[] n) { n = Neg(r) }>(lengths, x)"""
    check_model(model_of(nodes, 8, X.reshape(2, 1, 3)), np.float32([[[0, 0, 0]], [[-3, -4, -5]]]))


def test_a_map_over_no_members_can_be_added_to():
    nodes = """
        none = SequenceEmpty()
        mapped = SequenceMap<body = body (float[] m) => (float[] n) { n = Neg(m) }>(none)
        some = SequenceInsert(mapped, x)
        y = ConcatFromSequence<axis = 0>(some)"""
    check_model(model_of(nodes), X)
