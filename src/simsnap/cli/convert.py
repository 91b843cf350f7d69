"""`simsnap convert SOURCE DESTINATION`."""

from __future__ import annotations

import argparse

from simsnap.cli.destinations import check_snapshots
from simsnap.cli.members import add_source, chosen
from simsnap.cli.output import report
from simsnap.formats import files
from simsnap.formats.places import place_at
from simsnap.model.summary import byte_size, counted


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("destination", help="JSON if the name ends in .json, else binary")
    parser.add_argument("--compress", action="store_true", help="compress a binary file with zstd")
    parser.add_argument(
        "--no-assets", action="store_true", help="keep only the hashes of meshes and textures"
    )


def run(arguments: argparse.Namespace) -> int:
    members, damage = chosen(arguments)
    check_snapshots(arguments.destination, arguments.source, members)
    place = place_at(arguments.destination)
    files.write_file(
        place,
        members,
        compress=arguments.compress,
        group=len(members) > 1,
        assets=not arguments.no_assets,
    )
    size = place.size()
    facts = {"path": arguments.destination, "snapshots": len(members), "bytes": size}
    line = f"{arguments.destination}: {counted(len(members), 'snapshot')}, {byte_size(size)}"
    report(arguments, facts | damage, [line])
    return 0
