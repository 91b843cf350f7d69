"""`simsnap view PLACE...` and `simsnap view --live TARGET`."""

from __future__ import annotations

import argparse
import contextlib
import webbrowser
from pathlib import Path
from typing import Any

from simsnap.cli.destinations import check_directory, check_page
from simsnap.cli.output import output_to_stderr, report
from simsnap.model.errors import SnapshotError
from simsnap.model.summary import byte_size, counted
from simsnap.targets import resolve
from simsnap.viewer.collection import Collection
from simsnap.viewer.live.server import LiveServer
from simsnap.viewer.live.session import Session
from simsnap.viewer.page import write_page

from tqdm import tqdm


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "places", nargs="*", metavar="PLACE", help="a snapshot file, a group or a run's directory"
    )
    parser.add_argument("-o", "--output", type=Path, help="the page (default: NAME.html, here)")
    parser.add_argument(
        "--every", type=int, metavar="N", help="show every Nth snapshot; live: save every N steps"
    )
    parser.add_argument("--open", action="store_true", help="open the page in a browser")
    live = parser.add_argument_group("a running simulation")
    live.add_argument("--live", metavar="TARGET", help="run TARGET and serve its page")
    live.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    live.add_argument("--dir", type=Path, default=Path(), help="for Save to file (default: here)")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.places) == bool(arguments.live):
        raise SnapshotError("give either files and directories, or --live TARGET")
    if arguments.every is not None and arguments.every < 1:
        raise SnapshotError(f"--every must be 1 or more, not {arguments.every}")
    (_serve if arguments.live else _write)(arguments)
    return 0


def _write(arguments: argparse.Namespace) -> None:
    collection = Collection(arguments.places, arguments.every or 1)
    places = [Path(place).resolve() for place in arguments.places]
    output = arguments.output or Path(f"{places[0].stem}.html")
    check_page(output)
    skipped = list(map(str, collection.unreadable))
    frames = collection.frames(lambda error: skipped.append(str(error)))
    with tqdm(frames, total=len(collection), unit="snapshot", disable=None, delay=2) as progress:
        title = ", ".join(place.name for place in places[:3]) + ", ..." * (len(places) > 3)
        write_page(output, title, progress, len(collection), {"skipped": skipped})
    count = len(collection) + len(collection.unreadable) - len(skipped)
    size = byte_size(output.stat().st_size)
    lines = [f"left out: {error}" for error in skipped]
    lines.append(f"wrote {output}: {counted(count, 'snapshot')}, {size}")
    facts = {"page": str(output), "snapshots": count, "skipped": skipped}
    _announce(arguments, output.resolve().as_uri(), lines, facts)


def _serve(arguments: argparse.Namespace) -> None:
    if arguments.output:
        raise SnapshotError("--live serves its page and writes none; leave out -o")
    check_directory(arguments.dir)
    with output_to_stderr():
        target = resolve(arguments.live)
        session = Session(target, arguments.dir.expanduser().absolute(), arguments.every)
    with LiveServer(session, target.name, arguments.port) as server:
        lines = [f"{target.name} is at {server.url}", "Ctrl-C stops it."]
        with contextlib.suppress(KeyboardInterrupt):
            _announce(arguments, server.url, lines, {"url": server.url})
            server.run()


def _announce(
    arguments: argparse.Namespace, url: str, lines: list[str], facts: dict[str, Any]
) -> None:
    report(arguments, facts, lines)
    if arguments.open:
        webbrowser.open(url)
