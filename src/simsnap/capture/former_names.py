"""Files name some of simsnap's own classes. These have moved since files were first written."""

_MOVED = {
    "simsnap.capture.standard.caches:MethodCache": "simsnap.capture.builtin.caches:MethodCache",
}


def current_name(name: str) -> str:
    """What the class that a file calls `name` is called now."""
    return _MOVED.get(name, name)
