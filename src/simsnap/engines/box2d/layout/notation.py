"""A short way to write down Box2D's structs, which are mostly runs of floats and bools."""

from __future__ import annotations

from simsnap.engines._kit.fields import Field, Flag


def run(offset: int, members: str) -> dict[str, Field]:
    """Members that follow one another: `mass` is a float, `center[2]` an array, `awake?` a bool."""
    fields: dict[str, Field] = {}
    for member in members.split():
        if member.endswith("?"):
            fields[member[:-1]] = Flag(offset)
            offset += 1
        else:
            name, _, length = member.rstrip("]").partition("[")
            offset += -offset % 4
            fields[name] = Field(offset, "f4", (int(length),) if length else ())
            offset += 4 * int(length or 1)
    return fields


def bits(offset: int, **masks: int) -> dict[str, Field]:
    """Flags that share a byte."""
    return {name: Flag(offset, mask=mask) for name, mask in masks.items()}


def numbers(**offsets: int) -> dict[str, Field]:
    """Pointers to other parts. The native module puts those parts' numbers in their place."""
    return {name: Field(offset, "i8") for name, offset in offsets.items()}
