"""The same page for a running simulation, served on this machine."""
