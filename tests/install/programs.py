"""Small programs that an installed package must run."""

CLASSIFY = """
import numpy, sardonyx
session = sardonyx.InferenceSession("examples/shapes/shapes.onnx")
print(session.run(None, {"image": numpy.load("examples/shapes/triangle.npy")})[0][0, 2])
"""

ALIASED = """
import importlib.metadata, sardonyx
sardonyx.alias_onnxruntime()
import onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
"""

# This is where onnxruntime-genai looks.
C_LIBRARY = """
import ctypes, sardonyx
sardonyx.alias_onnxruntime()
import onnxruntime
assert ctypes.CDLL(onnxruntime.__path__[0] + "/capi/libonnxruntime.so.1").OrtGetApiBase()
"""

SERVED = """
import subprocess, sys, urllib.request
command = [f"{sys.prefix}/bin/onnx_run", "serve", "examples/shapes/shapes.onnx", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    address = next(line.split()[-1] for line in server.stdout if line.startswith("listening"))
    print(urllib.request.urlopen(f"{address}/v2/models/shapes").read().decode())
    server.terminate()
assert server.returncode == 0
"""
