"""Errors that ODE's adapters tell apart."""

from simsnap.model.errors import UnsupportedError


class UnknownGroup(UnsupportedError):
    """A world has joints in a joint group that simsnap has not been told of."""
