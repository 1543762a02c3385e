import os
import sys
import time
import traceback
from dataclasses import replace

from bench.gpu_bundle.command_line import PARTS, parse_options
from bench.gpu_bundle.machine import describe_machine, prepare_environment, show_libraries
from bench.gpu_bundle.parts import ONNX_RUN, Deadline, Request, Section
from bench.gpu_bundle.report import Report


def main() -> int:
    """Returns 1 if any part failed."""
    show_libraries()
    if sys.argv[1:2] == ["onnx_run"]:
        os.execv(ONNX_RUN, sys.argv[1:])
    if sys.argv[1:2] == ["python"]:
        os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
    options = parse_options()
    deadline = Deadline(time.monotonic() + options.seconds)
    prepare_environment(options.request)

    report = Report(options.request, options.report, describe_machine(deadline.share(0.1)), order=list(PARTS))
    print(report.format_heading(), end="\n\n")
    for index, name in enumerate(options.parts):
        share = PARTS[name].claim / sum(PARTS[later].claim for later in options.parts[index:])
        _run_part(name, options.request, deadline.share(share), report)
        print(report.format_section(name), end="\n\n")
    # It comes last, because a terminal or a log may keep only the end.
    print(report.format_summary(), f"The report is {options.report}", sep="\n\n")
    return int(any(report.sections[name].outcome == "FAILED" for name in options.parts))


def _run_part(name: str, request: Request, deadline: Deadline, report: Report) -> None:
    """Writes each draft at once, in case the machine is taken away."""
    start = time.monotonic()
    draft = Section("unfinished", "")
    report.add(name, draft)
    try:
        for draft in PARTS[name].run(request, deadline):
            report.add(name, replace(draft, outcome="unfinished", seconds=time.monotonic() - start))
    except Exception as error:
        text = f"{draft.text}\nFAIL the part itself: {error!r}\n{traceback.format_exc()}"
        draft = replace(draft, outcome="FAILED", text=text.strip())
    report.add(name, replace(draft, seconds=time.monotonic() - start))


if __name__ == "__main__":
    sys.exit(main())
