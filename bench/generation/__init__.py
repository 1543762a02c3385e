"""Races text generation against llama.cpp and onnxruntime-genai. docs/benchmarks.md has the method."""
