"""Races inference engines on whole models, by the method in docs/benchmarks.md.

`heats` runs a race, with each engine in a `contestant` process, and `waves` runs many whose engines are slow to load.
`standings` turns the measurements into figures, and `table` and `json_report` present them.
"""
