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
named = {path for path in mapped if "onnxruntime" in path.name and "genai" not in path.name}
ours = {path for path in named if b"libsardonyx.so" in path.read_bytes()}
runs += ["C library"] if ours else []
report.write_text(json.dumps({"runs": runs, "onnxruntime": [path.name for path in named - ours]}))
