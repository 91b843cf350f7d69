"""The binary and JSON files, from and to the model. Reading one runs no code."""

from simsnap.formats._native import make_component, make_data, same_tree, values_of
from simsnap.formats.files import dumps, loads, read, read_group, write, write_group
from simsnap.formats.member import Member
from simsnap.model.errors import StorageError

__all__ = [
    "Member",
    "StorageError",
    "dumps",
    "loads",
    "make_component",
    "make_data",
    "read",
    "read_group",
    "same_tree",
    "values_of",
    "write",
    "write_group",
]
