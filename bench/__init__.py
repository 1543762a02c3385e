"""Whole-model benchmarks: a catalogue of models, and a race of Sardonyx against its peers."""

import os

# ONNX Runtime's official builds upload usage events from a thread of their own, which a measurement can do without.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
