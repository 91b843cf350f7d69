"""What a file may hold. Writers keep to these limits too, so every file written can be read."""

from simsnap.model.errors import FormatError

TREE_DEPTH = 128
TUPLE_DEPTH = 64
DTYPE_DEPTH = 16
DIMENSIONS = 32
#: Brackets in JSON text: room for the deepest value in the deepest tree.
JSON_DEPTH = 400

#: All the blocks of one snapshot, decompressed.
SNAPSHOT_BYTES = 64 << 30
TREE_BYTES = 1 << 30
INDEX_BYTES = 256 << 20
JSON_BYTES = 4 << 30
#: An array without bytes costs a file nothing, but whoever loops over its axes pays.
EMPTY_ARRAY_EXTENT = 1 << 26

#: How many times larger than its stored form a block may be. A tree grows again when decoded.
ARRAY_EXPANSION = 1024
TREE_EXPANSION = 64
#: Smaller arrays and bytes stand in the tree itself.
SMALLEST_BLOCK = 1024


def require(found: int, limit: int, what: str) -> None:
    """Refuse a quantity that is past its limit."""
    if found > limit:
        raise FormatError(f"{what} is {found:,}, past the limit of {limit:,}")
