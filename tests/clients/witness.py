"""Runs a program as `python -m sardonyx` does, and then writes down which engine did the work.

usage: witness.py REPORT PROGRAM [ARGUMENT...]
"""

import json
import runpy
import sys
from pathlib import Path

import sardonyx

report = Path(sys.argv.pop(1))
runs = []


def counted(method):
    def call(*arguments, **keywords):
        runs.append(method.__name__)
        return method(*arguments, **keywords)

    return call


sardonyx.InferenceSession.run = counted(sardonyx.InferenceSession.run)
sardonyx.InferenceSession.run_with_iobinding = counted(sardonyx.InferenceSession.run_with_iobinding)
runpy.run_module("sardonyx", run_name="__main__")

mapped = {Path(line[line.index("/") :]) for line in Path("/proc/self/maps").read_text().splitlines() if "/" in line}
# The drop-in opens this library only when a client calls it. A wheel's own copy is then mapped, but never called.
runs += ["C library"] if any(path.name == "libsardonyx_ort.so" for path in mapped) else []
theirs = [path.name for path in mapped if "/onnxruntime/capi/" in str(path) and "_drop_in" not in path.parts]
report.write_text(json.dumps({"runs": runs, "onnxruntime": theirs}))
