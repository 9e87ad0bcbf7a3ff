"""Measurements, run from the checkout. `python -m benchmarks` lists them."""

import os

import edgeasc  # noqa: F401  (turns ONNX Runtime's telemetry off before anything imports it)

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
