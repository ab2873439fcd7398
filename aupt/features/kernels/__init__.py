"""One fused kernel per device. `cpu` and `cuda` offer the same `codes` and `counts`."""
