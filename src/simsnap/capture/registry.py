"""Which adapter answers for which class."""

_engines: dict[str, str] = {}


def add_engine(module: str, package: str) -> None:
    _engines[module] = package
