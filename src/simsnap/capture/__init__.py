"""Saving and restoring the user's object graph. Engine objects go to their adapters."""
