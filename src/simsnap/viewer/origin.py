"""Where a snapshot was taken, in words, for `simsnap show` and the page."""

from __future__ import annotations

from simsnap.model.snapshot import Engine, Origin

_METHODS = {
    "fields": "restored directly, from its fields",
    "replay": "restoring costs a replay of the recorded run",
}


def origin_lines(origin: Origin) -> list[str]:
    """What a file does not record is left out."""
    lines = ["written by another program: its platform and engines are not known"]
    if origin.platform:
        lines = [f"taken on {origin.platform}, floating-point mode {origin.float_mode}"]
    libraries = {"Python": origin.python, "NumPy": origin.numpy, "C library": origin.libc}
    if known := [f"{name} {version}" for name, version in libraries.items() if version]:
        lines.append(", ".join(known))
    if origin.cpu:
        lines.append(f"processor features: {origin.cpu}")
    return lines + list(map(_engine, origin.engines))


def _engine(engine: Engine) -> str:
    method = _METHODS.get(engine.method, engine.method)
    tier = f"; {engine.tier} tier" if engine.tier else ""
    return f"{engine.name} {engine.version}, {engine.precision} precision: {method}{tier}"
