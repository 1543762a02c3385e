"""Measures `onnx_run serve` over loopback, beside ONNX Runtime behind the same web stack."""
