"""Opens models that must run wholly on `cuda`, and compares them with `cpu`."""

import sardonyx
from tests.support import LEVELS, assert_outputs_match


def cuda_session(model, level="all", **provider_options):
    """Fails if any node would go to `cpu`."""
    options = sardonyx.SessionOptions()
    options.graph_optimization_level = LEVELS[level]
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return sardonyx.InferenceSession(model, options, [("CUDAExecutionProvider", provider_options)])


def cpu_outputs(model):
    return sardonyx.InferenceSession(model.data, providers=["CPUExecutionProvider"]).run(None, model.feeds)


def check_on_device(model, tolerance=None, level="all"):
    """Returns the operators that ran."""
    session = cuda_session(model.data, level)
    assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model), tolerance)
    return {node.op for node in session.get_placement()}


def check_every_node_is_queued(gpu, model, feeds):
    """Every node is on the device and queues work, and a repeated run only replays graphs."""
    gpu.has_cudnn_engines = True
    session = cuda_session(model)
    placement = session.get_placement()
    assert {node.provider for node in placement} == {"CUDAExecutionProvider"}

    session.run(None, feeds)
    assert gpu.launches + gpu.products + gpu.convolutions >= len(placement)
    assert "DirectConvolution" not in gpu.take_kernels()

    # A graph is captured once its working memory has had the same address twice.
    for _ in range(2):
        session.run(None, feeds)
    gpu.launches = gpu.products = gpu.convolutions = gpu.replays = 0
    session.run(None, feeds)
    assert (gpu.launches, gpu.products, gpu.convolutions) == (0, 0, 0)
    assert gpu.replays > 0
