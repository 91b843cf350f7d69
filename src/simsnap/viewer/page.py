"""Puts the page's scripts, styles and data into one HTML file."""

from __future__ import annotations

import base64
import html
import importlib.util
import json
import os
import secrets
import zlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from simsnap.formats.storage import replacing
from simsnap.model.errors import SnapshotError
from simsnap.viewer.recording import Frame, Recorder

# Before compression. Past its share, a frame's largest values are abridged.
ROOM_FOR_FIRST_FRAME = 50_000_000
ROOM_FOR_ALL_FRAMES = 150_000_000
# Short values cannot be abridged; this keeps the data within what a browser holds in one string.
_LIMIT = 350_000_000


def write_page(
    path: str | os.PathLike[str],
    title: str,
    frames: Iterable[Frame],
    count: int,
    settings: dict[str, Any],
) -> None:
    """Write the page for `count` frames, of which only one is in memory at a time."""
    _plotly()  # Fails before the long part.
    with replacing(path) as file:
        file.write(render(title, settings, _compressed(frames, count)))


def render(title: str, settings: dict[str, Any], records: bytes = b"") -> bytes:
    """The page. It loads nothing, and its policy lets no script run but its own."""
    assets = files(__package__) / "assets"
    modules = {
        each.name: f"data:text/javascript;base64,{_base64(each.read_bytes())}"
        for each in sorted(assets.iterdir(), key=lambda each: each.name)
        if each.name.endswith(".js")
    }
    page = Template((assets / "page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        nonce=secrets.token_urlsafe(),
        connect="'self'" if settings.get("live") else "'none'",
        style=(assets / "style.css").read_text("utf-8"),
        plotly=_plotly().read_text("utf-8"),
        modules=json.dumps({"imports": modules}),
        settings=json.dumps(settings).replace("<", "\\u003c"),
        records=_base64(records),
    )
    return page.encode("utf-8", "backslashreplace")


def _compressed(frames: Iterable[Frame], count: int) -> bytes:
    recorder, compressor = Recorder(), zlib.compressobj(3)
    parts, used = [], 0
    for number, frame in enumerate(frames, 1):
        room = ROOM_FOR_FIRST_FRAME + ROOM_FOR_ALL_FRAMES * number // count - used
        for record in recorder.record(frame, room):
            used += len(record)
            parts.append(compressor.compress(record))
        if used > _LIMIT:
            raise SnapshotError(
                f"one page holds {_LIMIT // 10**6} MB of values, and {number} of these {count} "
                f"snapshots are more; show fewer with --every {count // number + 1}"
            )
    return b"".join([*parts, compressor.flush()])


def _plotly() -> Path:
    package = importlib.util.find_spec("plotly")
    if package is None or package.origin is None:
        raise SnapshotError("the viewer needs plotly; install simsnap's `view` extra")
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
