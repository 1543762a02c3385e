"""Runs one check, and prints what it found: `python -m bench.gpu_bundle.neighbours MODULE.CHECK PROVIDER`."""

import importlib
import sys

from bench.gpu_bundle.neighbours.subject import FaultError, SkippedError

if __name__ == "__main__":
    module, _, check = sys.argv[1].partition(".")
    try:
        print(f"passed: {getattr(importlib.import_module(f'{__package__}.{module}'), check)(sys.argv[2])}")
    except SkippedError as reason:
        print(f"skipped: {reason}")
    except FaultError as fault:
        sys.exit(str(fault))
