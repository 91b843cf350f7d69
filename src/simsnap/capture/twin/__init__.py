"""From a capture straight into other objects in this process: a copy, or another instance."""
