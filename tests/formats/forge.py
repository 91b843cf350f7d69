"""Writes binary files from docs/format.md alone, with right checksums around any content."""

import json
import struct

import msgpack
import xxhash

LEAF = [False, "root", "Node", 0, 0, 0, 0, 0]


class Forge:
    def __init__(self):
        self.body = b""

    def block(self, stored, size=None):
        padded = stored + bytes(-len(stored) % 64)
        size = len(stored) if size is None else size
        place = [64 + len(self.body), len(stored), size, xxhash.xxh3_64_intdigest(padded)]
        self.body += padded
        return place

    def with_index(self, place, version=1):
        header = struct.pack("<8s6Q", b"\x89SNAP\r\n\x1a", version, 64 + len(self.body), *place)
        return header + struct.pack("<Q", xxhash.xxh3_64_intdigest(header)) + self.body

    def with_members(self, *members, version=1):
        return self.with_index(self.block(json.dumps({"members": members}).encode()), version)

    def with_tree(self, tree, **facts):
        return self.with_members({"tree": self.block(tree), **facts})

    def with_columns(self, nodes, names=(), types=(), values=(), layouts=()):
        return self.with_tree(tree(nodes, names, types, values, layouts))

    def with_values(self, *values, layouts=()):
        node = [False, "root", "Node", len(values), 0, 0, 0, 0]
        return self.with_columns([node], ["x"] * len(values), [""] * len(values), values, layouts)


def tree(nodes, names=(), types=(), values=(), layouts=()):
    return msgpack.packb(layouts) + msgpack.packb([nodes, names, types, values])


def array(content, layout=0):
    return msgpack.ExtType(1, content + struct.pack("<I", layout))


def array_in(place, layout=0):
    return msgpack.ExtType(2, struct.pack("<4QI", *place, layout))
