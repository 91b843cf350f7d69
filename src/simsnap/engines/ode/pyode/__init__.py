"""PyODE's objects, each of which owns an object of ODE's."""
