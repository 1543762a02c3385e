"""Runs the provider harness, plainly and under compute-sanitizer."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.gpu_bundle.exporting import ModelFile, export_missing
from bench.gpu_bundle.kernel_tests import run_test_files
from bench.gpu_bundle.parts import ONNX_RUN, Deadline, ProgramError, Request, Section, python_module, run_program
from bench.models import catalogue
from bench.models.recipe import Quantization

_USUAL_MODELS = (*catalogue.FLOAT, *catalogue.OVERHEAD, *catalogue.UNTUNED)
_SMALL_MODELS = ("mlp", "bert_sdpa_torchscript_17")
_ONE_CASE = "logic"

# The harness stops itself this long before it would be killed, and so can still say what it saw.
_GRACE_SECONDS = 8

# Inside an arena or a slab, a stray access would land in another buffer and go unseen.
_SEPARATE_BUFFERS = "--flags=--no-memory-arena --no-memory-pattern"

# Each of our kernels is an instance of `run_kernel`. Those of cuBLAS give false alarms.
_OUR_KERNELS = ("--kernel-name", "kns=run_kernel")

# racecheck follows every access to shared memory, which makes a large product take minutes.
_SMALL_CASES = "--most-operations=3e7"


def run_harness(request: Request, deadline: Deadline) -> Iterator[Section]:
    # It needs no export, so what is wrong with a kernel is in the report at once.
    lines = _run(request, "operators", ["--suite=operators", "--patience=40"], deadline.share(0.4))
    yield Section.of_lines(lines)

    # One flipped rounding of a quantised model is beyond the harness's tolerance. The part `int8` checks those.
    chosen = request.choose_models(_USUAL_MODELS, _SMALL_MODELS)
    files = [ModelFile(each.name) for each in chosen if not isinstance(each.source, Quantization)]
    files = [file for file in files if request.pattern in file.model]
    lines += export_missing(files, deadline.share(0.5))
    models = [f"--model={file.model}" for file in files if file.path.exists()]
    # The conformance suite is the longest and says the least, so it is the one to lose if time runs out.
    suites = [f"--suite={suite}" for suite in [*(["models"] if models else []), "lifetimes", "conformance"]]
    lines += _run(request, "harness", [*suites, *models, "--patience=60"], deadline)
    yield Section.of_lines(lines)


def run_sanitizer(request: Request, deadline: Deadline) -> Iterator[Section]:
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
    if program is None:
        yield Section("skipped", "compute-sanitizer is not installed")
        return

    # cuDNN tries calls that it expects to fail. Status 1 is `onnx_run`'s own.
    common = [program, "--report-api-errors", "no", "--error-exitcode", "9"]
    memcheck, racecheck = [*common, "--tool", "memcheck"], [*common, "--tool", "racecheck", *_OUR_KERNELS]

    def run_cases(name: str, wrapper: Sequence[str], flag: str, share_of_time: float) -> list[str]:
        flags = ["--suite=operators", f"--wrapper={shlex.join(wrapper)}", flag]
        return [name, *_run(request, name, flags, deadline.share(share_of_time)), ""]

    flags = ["--suite=operators", f"--wrapper={shlex.join(memcheck)}"]
    if "Device not supported" in "".join(
        _run(replace(request, pattern=_ONE_CASE), "trial", flags, deadline.share(0.3))
    ):
        yield Section("skipped", "compute-sanitizer does not support this GPU, or this kind of virtual machine")
        return
    lines = run_cases("memcheck", memcheck, _SEPARATE_BUFFERS, 0.4)
    yield Section.of_lines(lines)
    lines += run_cases("racecheck", racecheck, _SMALL_CASES, 0.5)
    yield Section.of_lines(lines)
    if request.device == "cuda":
        # A file may have no test that reaches the GPU.
        wrapper = [*racecheck, "--require-cuda-init", "no"]
        lines += ["racecheck of the kernels' tests", *run_test_files(request, deadline, wrapper)]
        yield Section.of_lines(lines)


def _run(request: Request, name: str, flags: Sequence[str], deadline: Deadline) -> list[str]:
    command = python_module("tests.providers.harness", f"--provider={request.provider}", *flags)
    command += [f"--programs={ONNX_RUN.parent}", f"--json={request.results / name}.json", f"--jobs={request.jobs}"]
    command += [f"--seconds={deadline.seconds_left - _GRACE_SECONDS}", "-k", request.pattern]
    try:
        return run_program([*command, *(["--quick"] if request.is_small else [])], deadline).splitlines()
    except ProgramError as error:
        lines = error.output.splitlines()
        if request.pattern and error.output.startswith("no case has"):
            return lines
        return lines if Section.of_lines(lines).failures else [*lines, f"FAIL {name}: {error.ending}"]
