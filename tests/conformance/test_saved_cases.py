"""The backend cases again, each on the model that a session saves for it."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.conformance.case_folders import case_folders
from tests.conformance.test_backend_cases import failures_among, known_failures
from tests.support import Tolerance, assert_matches
from tests.support.saving import operators_of, save

DATA_SET = "test_data_set_0"


def tensor_inputs(model, case):
    """The case's inputs by name, or None unless they are all tensors."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [declared for declared in model.graph.input if declared.name not in constants]
    if not all(declared.type.HasField("tensor_type") for declared in inputs):
        return None
    return {item.name: onnx.load_tensor(case / DATA_SET / f"input_{index}.pb") for index, item in enumerate(inputs)}


def fix_inputs(model, tensors):
    """Turns inputs into initializers, which gives the rewrites something to do."""
    for name, tensor in tensors.items():
        model.graph.initializer.append(tensor)
        model.graph.initializer[-1].name = name
        if model.ir_version >= 4:
            model.graph.input.remove(next(declared for declared in model.graph.input if declared.name == name))


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def run_in_onnxruntime(model, tensors):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {name: onnx.numpy_helper.to_array(tensor) for name, tensor in tensors.items()})


def compare_in_onnxruntime(source, saved, tensors, name):
    """Returns whether there was a result to compare: ONNX Runtime lacks some opsets, operators and types."""
    try:
        expected = run_in_onnxruntime(source, tensors)
    except Exception:
        return False
    for got, wanted in zip(run_in_onnxruntime(saved, tensors), expected, strict=True):
        if isinstance(wanted, np.ndarray):
            assert_matches(got, wanted, Tolerance(2e-3, 1e-3), name)
    return True


@pytest.mark.parametrize("fed", [None, 1, 0], ids=["as given", "constant weights", "constants"])
def test_saved_cases_are_valid_and_pass(fed, tmp_path):
    """`fed` is the number of inputs that stay inputs."""
    cases = case_folders()
    skipped = known_failures(fused=False)
    saved_count = compared_count = 0
    for case in cases:
        source = onnx.load(case / "model.onnx")
        tensors = tensor_inputs(source, case)
        if case.name in skipped or (fed is not None and len(tensors or ()) <= fed):
            continue
        if fed is not None:
            fix_inputs(source, {name: tensors.pop(name) for name in list(tensors)[fed:]})
        folder = tmp_path / case.name
        (folder / DATA_SET).mkdir(parents=True)
        for file in (case / DATA_SET).iterdir():
            if fed is None or file.stem.startswith("output") or int(file.stem.removeprefix("input_")) < fed:
                (folder / DATA_SET / file.name).symlink_to(file)

        save(source.SerializeToString(), folder / "model.onnx")
        saved_count += 1
        saved = onnx.load(folder / "model.onnx")
        assert is_valid(saved) or not is_valid(source), case.name
        assert saved.opset_import == source.opset_import, case.name
        # Where the nodes are the same, or all gone, ONNX Runtime would be compared with itself or with our kernels.
        if tensors is not None and operators_of(saved.graph) not in ([], operators_of(source.graph)):
            compared_count += compare_in_onnxruntime(source, saved, tensors, case.name)

    assert failures_among(list(tmp_path.iterdir())) == {}
    assert saved_count > len(cases) / 3
    assert compared_count > 0 or fed == 0
