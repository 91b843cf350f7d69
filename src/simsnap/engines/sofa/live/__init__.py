"""Scenes in Python's own process, as SofaPython3 builds them."""
