"""`simsnap convert SOURCE DESTINATION`."""

from __future__ import annotations

import argparse
import json

from simsnap.cli.destinations import check_snapshots
from simsnap.cli.members import add_source, chosen
from simsnap.formats import files
from simsnap.manager import places
from simsnap.model.printable import printable
from simsnap.model.summary import byte_size


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("destination", help="JSON if the name ends in .json, else binary")
    parser.add_argument("--compress", action="store_true", help="compress a binary file with zstd")


def run(arguments: argparse.Namespace) -> int:
    members, damage = chosen(arguments)
    check_snapshots(arguments.destination, arguments.source, members)
    folder, name = places.folder_and_name(arguments.destination)
    with folder.replacing(name) as file:
        files.write_members(
            file, name, members, group=len(members) > 1, compress=arguments.compress
        )
    size = folder.size(name)
    if arguments.json:
        facts = {"path": arguments.destination, "snapshots": len(members), "bytes": size}
        print(json.dumps(facts | damage))
    else:
        count = f"{len(members):,} snapshot{'s' * (len(members) != 1)}"
        print(f"{printable(arguments.destination)}: {count}, {byte_size(size)}")
    return 0
