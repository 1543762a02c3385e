"""Models for benchmarks and tests, exported on demand into a cache outside the checkout.

`catalogue` names the models, `cache` gives their files and `inputs` gives their inputs. PyTorch is imported only when
a file is missing.
"""
