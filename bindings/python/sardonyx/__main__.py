"""Runs a program that was written for ONNX Runtime on Sardonyx, unchanged."""

import argparse
import runpy
import sys
from pathlib import Path

import sardonyx
from sardonyx._alias import C_LIBRARY


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sardonyx",
        description="Runs a Python program in which `import onnxruntime` gives Sardonyx.",
        formatter_class=argparse.RawDescriptionHelpFormatter,  # It leaves a long path on one line.
        epilog="example: python -m sardonyx transcribe.py --model voice.onnx",
    )
    parser.add_argument("--version", action="version", version=f"sardonyx {sardonyx.__version__}")
    parser.add_argument(
        "--c-library",
        action="version",
        version=str(C_LIBRARY),
        help="print the path to preload for a program in another language",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module, as for `python -m`")
    parser.add_argument("command", nargs=argparse.PARSER, metavar="PROGRAM", help="a script, and its own arguments")
    arguments = parser.parse_args()
    program = arguments.command[0]
    sys.argv = arguments.command

    if arguments.is_module:
        sardonyx.alias_onnxruntime()
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif Path(program).exists():
        # `python -m` has put the working folder first on the path, where a script expects its own.
        if not getattr(sys.flags, "safe_path", sys.flags.isolated):
            sys.path[0] = str(Path(program).resolve().parent)
        sardonyx.alias_onnxruntime()
        runpy.run_path(program, run_name="__main__")
    else:
        parser.error(f"there is no script {program!r}")


if __name__ == "__main__":
    main()
