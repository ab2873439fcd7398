"""Measurements of speed and accuracy: ``python -m benchmarks``, or ``benchmarks.NAME``."""
