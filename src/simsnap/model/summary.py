"""Short descriptions of snapshots and values, for prompts, notebooks and messages."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from typing import Any

from simsnap.model import paths
from simsnap.model.printable import printable
from simsnap.model.tree import Node

import numpy as np

_ELEMENTS_SHOWN = 6
_LETTERS_SHOWN = 80
_HTML_ROWS = 400
_HTML_DEPTH = 6


def headline(root: Node, engines: str) -> str:
    """One line: what a tree is a snapshot of, and how much it holds."""
    nodes = values = size = 0
    for _, node in paths.walk(root):
        nodes += 1
        values += len(node.data) + len(node.links) + len(node.internal)
        size += sum(getattr(each.value, "nbytes", 0) for each in node.data + node.internal)
    subject = brief(root) + (f" ({printable(engines)})" if engines else "")
    arrays = f", {byte_size(size)} in arrays" if size else ""
    return f"Snapshot of {subject}: {counted(nodes, 'node')}, {counted(values, 'value')}{arrays}"


def html(root: Node, title: str) -> str:
    """The top of the tree as folding lists, without scripts."""
    rows = "".join(_rows(root, _HTML_ROWS, _HTML_DEPTH))
    return f'<div style="font-family:monospace">{_fold(escape(title), rows, " open")}</div>'


def brief(value: Any) -> str:
    """A value on one short, printable line. Floats keep all their digits."""
    if isinstance(value, Node):
        return printable(_clipped(value.classname or "node"))
    if isinstance(value, np.ndarray):
        elements = _listed(list(value.flat[:_ELEMENTS_SHOWN]), value.size)
        return printable(f"{_clipped(str(value.dtype))}{list(value.shape)} [{elements}]")
    if isinstance(value, tuple | list):
        return _clipped(f"({_listed(list(value[:_ELEMENTS_SHOWN]), len(value))})", 160)
    if isinstance(value, str | bytes):
        return _clipped(repr(value[: _LETTERS_SHOWN + 1]))
    if isinstance(value, int) and value.bit_length() > 256:
        return _clipped(hex(value))  # Python refuses to print very long integers in decimal.
    try:
        return printable(_clipped(str(value)))
    except Exception:  # Such as a NumPy date without a unit.
        return f"<{type(value).__name__} that cannot be printed>"


def byte_size(count: int) -> str:
    """A number of bytes, to three digits."""
    size = float(count)
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} GB"


def counted(count: int, noun: str) -> str:
    """A number and its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _clipped(line: str, limit: int = _LETTERS_SHOWN) -> str:
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def _listed(first: list[Any], total: int) -> str:
    return ", ".join([*map(brief, first), *["..."] * (total > len(first))])


def _fold(title: str, rows: str, attribute: str = "") -> str:
    return (
        f"<details{attribute}><summary>{title}</summary>"
        f'<div style="margin-left:1.5em">{rows}</div></details>'
    )


def _rows(node: Node, budget: int, depth: int) -> Iterator[str]:
    """At most `budget` rows for what is below `node`; its branches share what is left."""
    below = (node.components + node.children)[: budget if depth else 0]
    leaves = list(paths.leaves(node).values())[: budget - len(below)]
    for leaf in leaves:
        yield f"<div>{escape(_clipped(leaf.name))} = {escape(brief(leaf.value))}</div>"
    for branch in below:
        share = (budget - len(below) - len(leaves)) // len(below)
        title = f"<b>{escape(_clipped(branch.name))}</b> {escape(brief(branch))}"
        yield _fold(title, "".join(_rows(branch, share, depth - 1)))
    total = sum(map(len, (node.data, node.links, node.internal, node.components, node.children)))
    if hidden := total - len(leaves) - len(below):
        yield f"<div><i>{hidden:,} more</i></div>"
