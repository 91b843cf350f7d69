"""The immutable snapshot and its tree. Knows no engine and no file."""
