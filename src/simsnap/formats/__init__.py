"""The binary and JSON files, from and to the model. Reading one runs no code."""

from simsnap.formats.files import dumps, loads, read, read_group, write, write_group
from simsnap.formats.member import Member
from simsnap.model.errors import StorageError

__all__ = ["Member", "StorageError", "dumps", "loads", "read", "read_group", "write", "write_group"]
