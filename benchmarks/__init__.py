"""Run with `scripts/benchmark`."""
