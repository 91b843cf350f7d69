"""Captures of live objects. A capture restores into the very objects that it was taken of."""
