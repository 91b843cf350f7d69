"""Comparing snapshots and runs."""
