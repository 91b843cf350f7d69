"""From a capture to a tree without pointers, and from a tree into another instance."""
