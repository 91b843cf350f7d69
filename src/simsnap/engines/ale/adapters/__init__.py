"""An adapter for each of ALE's classes, and for each tier."""
