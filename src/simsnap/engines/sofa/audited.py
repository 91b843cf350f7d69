"""Classes whose private memory may change without the scene needing a replay."""


def covers(classname: str, with_template: str, was_cut: bool, was_edited: bool) -> bool:
    """Whether hooks hold all of such an object's state."""
    return False
