"""Checks of the provider beside the other users of its process and its GPU. Each needs a fresh process."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.gpu_bundle.parts import Deadline, ProgramError, Request, Section, python_module, run_program

# Named, and not imported: this process must load neither the engine nor PyTorch.
CHECKS = (
    "beside_pytorch.synchronize_during_recording",
    "beside_pytorch.input_still_being_written",
    "beside_pytorch.output_still_being_read",
    "starting.listing_before_fork",
    "starting.second_gpu_alone",
    "starting.libraries_found_unaided",
    "callers.kept_outputs",
    "callers.cache_in_place",
    "callers.concurrent_shapes",
)


def run_checks(request: Request, deadline: Deadline) -> Iterator[Section]:
    lines = []
    for check in filter(lambda name: request.pattern in name, CHECKS):
        name = check.partition(".")[2]
        environment = _without_cuda_libraries() if name == "libraries_found_unaided" else None
        try:
            finding = run_program(python_module(__name__, check, request.provider), deadline.share(0.5), environment)
            lines.append(f"{name}: {finding.strip()}")
        except ProgramError as error:
            lines.append(f"FAIL {name}: {error}")
        yield Section.of_lines(lines)
    if not lines:
        yield Section("skipped", f"no check has {request.pattern!r} in its name")


def _without_cuda_libraries() -> dict[str, str]:
    """The driver's folder stays."""
    patterns = ("libcudart.so*", "libcublasLt.so*", "libcudnn.so*")
    folders = os.environ["LD_LIBRARY_PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not any(any(Path(folder).glob(pattern)) for pattern in patterns)]
    return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(kept)}
