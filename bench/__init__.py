"""Whole-model benchmarks: a catalogue of models, and a race of Sardonyx against its peers."""
