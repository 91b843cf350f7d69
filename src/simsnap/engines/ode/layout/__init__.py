"""Where each value lies in ODE 0.16's objects, and what a file may hold there."""
