"""The `onnx_run` command of an installed wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Becomes the native program, which lies beside the library that it needs."""
    if sys.argv[1:2] == ["serve"]:
        try:
            from sardonyx.serving._command import main as serve
        except ModuleNotFoundError as error:
            sys.exit(f"onnx_run: serve needs the package {error.name}: pip install 'sardonyx[serve]'")
        sys.exit(serve(sys.argv[2:]))
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if sys.argv[1:2] == ["chat"]:
        # Only Python has libraries for tokenizers and chat templates.
        from sardonyx.generation import _command

        sys.exit(_command.main(sys.argv[2:]))
    program = Path(__file__).with_name("onnx_run")
    # `diff --against onnxruntime` looks for that package with it.
    os.environ.setdefault("SARDONYX_PYTHON", sys.executable)
    os.execv(program, [program.name, *sys.argv[1:]])
