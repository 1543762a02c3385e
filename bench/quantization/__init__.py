"""Sets `onnx_run quantize` beside ONNX Runtime's tools, on trained models and real inputs."""
