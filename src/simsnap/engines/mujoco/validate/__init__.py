"""Checks the indices in a file, since MuJoCo follows them without bounds checks."""
