"""MjSpec: the editable description that models are compiled from."""
