"""Writes a PyTorch network as ONNX, with the dynamic dimensions that its inputs declare."""

import importlib
import warnings
from pathlib import Path

import torch

from bench.models.inputs import CachedTokens, Inputs, InputSize
from bench.models.recipe import Export, Exporter

# Tracing freezes a dimension of size 1, and Transformers drops an attention mask that masks nothing.
_TRACED_SIZE = InputSize(batch=2, sequence=12, padded=True, past=5)


def export(source: Export, inputs: Inputs, destination: Path) -> None:
    """Writes the network to `destination`, with any external data beside it."""
    network = build_network(source)
    example = tuple(torch.from_numpy(array) for array in inputs.make(_TRACED_SIZE).values())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns about each Python condition in the network's code.
        if source.exporter is Exporter.TORCHSCRIPT:
            _export_with_torchscript(network, example, inputs, source, destination)
        else:
            _export_with_dynamo(network, example, inputs, source.opset, destination)


def build_network(source: Export) -> torch.nn.Module:
    """From a fixed seed, so that it has the weights of the exported file."""
    torch.manual_seed(0)
    module_name, _, function_name = source.network.partition(".")
    module = importlib.import_module(f"bench.models.networks.{module_name}")
    network: torch.nn.Module = getattr(module, function_name)().eval()
    return network


def _output_axes(inputs: Inputs, is_pooled: bool) -> dict[str, dict[int, str]]:
    # Every network's first output keeps the batch of its inputs, and pools an image's sides away.
    kept = ("batch",) if is_pooled else ("batch", "sequence")
    first_input_axes = next(iter(inputs.dynamic_axes().values()))
    axes = {axis: name for axis, name in first_input_axes.items() if name in kept}
    if isinstance(inputs, CachedTokens):
        return {"logits": axes, **{name: {0: "batch", 2: "total"} for name in inputs.cache_names("present")}}
    return {"output": axes}


def _export_with_torchscript(
    network: torch.nn.Module, example: tuple[torch.Tensor, ...], inputs: Inputs, source: Export, destination: Path
) -> None:
    input_axes = inputs.dynamic_axes()
    output_axes = _output_axes(inputs, source.is_pooled)
    torch.onnx.export(
        network,
        example,
        destination,
        dynamo=False,
        opset_version=source.opset,
        input_names=list(input_axes),
        output_names=list(output_axes),
        dynamic_axes={**input_axes, **output_axes},
    )


def _export_with_dynamo(
    network: torch.nn.Module, example: tuple[torch.Tensor, ...], inputs: Inputs, opset: int, destination: Path
) -> None:
    torch.onnx.export(
        network,
        example,
        destination,
        dynamo=True,
        opset_version=opset,
        input_names=list(inputs.dynamic_axes()),
        output_names=["output"],
        dynamic_shapes=list(inputs.dynamic_axes().values()),
        external_data=True,
        verbose=False,
    )
