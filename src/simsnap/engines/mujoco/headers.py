"""Reads the structs, constants and array tables that the installed MuJoCo's headers declare."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.mujoco.library import headers_folder

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARATION = re.compile(r"(?:const )?(\w[\w ]*?) ?(\**) ?\b(\w+) ?((?:\[[^]]+\] ?)*)")


class Field(NamedTuple):
    """A member of a struct. `kind` is a type's name, or the fields of an unnamed struct."""

    name: str
    kind: str | tuple[Field, ...]
    is_pointer: bool
    extents: tuple[str, ...]


@functools.cache
def _text() -> str:
    folder = headers_folder()
    if folder is None:
        raise Unconfirmed("its headers are not installed")
    whole = "\n".join(file.read_text("utf-8") for file in sorted(folder.glob("mj*.h")))
    return _COMMENT.sub("", whole).replace("\\\n", " ")


@functools.cache
def _macros() -> dict[str, str]:
    return dict(re.findall(r"#define +(\w+) +([^\n]*)", _text()))


@functools.cache
def enums() -> dict[str, str]:
    """The text between the braces of each enum."""
    return {name: body for body, name in re.findall(r"enum \w* ?\{([^}]*)\} *(\w+);", _text())}


@functools.cache
def aliases() -> dict[str, str]:
    """What each `typedef` of a plain type stands for."""
    return {new: old for old, new in re.findall(r"typedef ([\w ]+?) +(\w+);", _text())}


@functools.cache
def constants() -> dict[str, int]:
    """The macros and enumerators that are plain integers."""
    found = {name: int(text) for name, text in _macros().items() if text.strip().isdigit()}
    for body in enums().values():
        value: int | None = -1
        for name, given in re.findall(r"(\w+)\s*(?:=\s*([^,\n]*?)\s*)?(?:,|$)", body):
            if given:
                value = int(given) if given.lstrip("-").isdigit() else None
            elif value is not None:
                value += 1
            if value is not None:
                found[name] = value
    return found


@functools.cache
def fields(struct: str) -> tuple[Field, ...]:
    """A struct's members, in order."""
    start = re.search(rf"struct {struct}_?\s*\{{", _text())
    if start is None:
        raise Unconfirmed(f"its headers do not declare {struct}")
    return _members(re.compile(r"([^;{}]*)([;{}])").finditer(_text(), start.end()))


def _members(pieces: Iterator[re.Match[str]]) -> tuple[Field, ...]:
    found = []
    for piece in pieces:
        text = " ".join(piece[1].split())
        if piece[2] == "}":
            break
        if (text, piece[2]) == ("struct", "{"):
            inner = _members(pieces)
            found.append(Field(next(pieces)[1].strip(), inner, False, ()))
        elif piece[2] == ";" and (declared := _DECLARATION.fullmatch(text)):
            kind, stars, name, extents = declared.groups()
            found.append(Field(name, kind, bool(stars), tuple(re.findall(r"\[(.+?)\]", extents))))
        else:
            raise Unconfirmed(f"its headers declare '{text}', which simsnap cannot read")
    return tuple(found)


@functools.cache
def array_shapes(macro: str) -> dict[str, tuple[str, ...]]:
    """The arrays that an X macro lists, each with the names of the counts that give its shape."""
    found: dict[str, tuple[str, ...]] = {}
    text = re.sub(r"MJ_[MD]\((\w+)\)", r"\1", _macros().get(macro, ""))
    for word, arguments in re.findall(r"(\w+)\s*(?:\(([^)]*)\))?", text):
        if arguments:
            _, name, rows, columns = "".join(arguments.split()).split(",")
            found[name] = (rows,) if columns == "1" else (rows, columns)
        else:
            found |= array_shapes(word)
    return found
