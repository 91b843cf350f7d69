"""What users of ODE's raw handles need; PyODE's objects need nothing."""

from simsnap.engines.ode.handles import Handles

__all__ = ["Handles"]
