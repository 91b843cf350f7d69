"""What simsnap asks of SofaPython3's objects, through their public calls."""

from __future__ import annotations

import functools
import logging
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simsnap.engines.sofa import install, series
from simsnap.engines.sofa.build import bridge_to
from simsnap.engines.sofa.live.library import Library, Top
from simsnap.model.errors import SnapshotError

#: The index of each child on the way from a root, then that of a component, or -1 for the node.
Route = tuple[int, ...]


def core() -> Any:
    """The module `Sofa.Core`, which is loaded, since one of its objects was met."""
    return sys.modules["Sofa.Core"]


@functools.cache
def library() -> Library | str:
    """The bridge to the SOFA that this process has loaded, or why there is none."""
    prefix = _core_library().parents[1]
    found = install.install_at(prefix)
    if found is None:
        return (
            f"{prefix} is not SOFA {series.NAMES} in double precision with its own, Boost's and "
            "Eigen's headers"
        )
    try:
        return Library(bridge_to(found))
    except (SnapshotError, OSError) as error:
        logging.getLogger("simsnap.sofa").warning("%s", error)
        return str(error).partition("\n")[0].rstrip(":")


def has_library(name: str) -> bool:
    """Whether the loaded SOFA was installed with this one."""
    return _core_library().with_name(f"lib{name}.so").exists()


def version() -> str:
    """That of the loaded SOFA."""
    return _core_library().name.partition(".so.")[2] or "unknown"


@functools.cache
def _core_library() -> Path:
    mapped = re.search(r"/.*/libSofa\.Core\.so.*", Path("/proc/self/maps").read_text("latin-1"))
    if mapped is None:
        raise SnapshotError("this SofaPython3 has not loaded libSofa.Core.so, as SOFA 22.06 on do")
    return Path(mapped[0].encode("latin-1").decode(errors="surrogateescape"))


def top_of(obj: Any, bridge: Library) -> Top:
    """The C++ object behind a node or a component. The text of a Data gives that Data's address."""
    text = core().Data.__str__(obj.findData("name"))
    return Top(bridge, bridge.number("owner", int(text[text.rindex("0x") : -1], 16)))


def is_node(obj: Any) -> bool:
    """Whether it is a node, and not a component."""
    return isinstance(obj, core().Node)


def parent_of(obj: Any) -> Any:
    """The node that it is in, or None."""
    if is_node(obj):
        return obj.parents[0] if len(obj.parents) else None
    if isinstance(bridge := library(), Library):
        top_of(obj, bridge).call("check node")
    # Asked for the context of a component that has none, SofaPython3 frees SOFA's default one.
    is_loose = obj.getPathName() == obj.getName()
    return None if is_loose else obj.findLink("context").getLinkedBase()


def root_of(obj: Any) -> Any:
    """The highest object above it, or itself."""
    while (parent := parent_of(obj)) is not None:
        obj = parent
    return obj


def below(top: Any) -> Iterator[tuple[Route, Any]]:
    """Itself, and every node and component in it."""
    pending: list[tuple[Route, Any]] = [((), top)]
    for route, node in pending:
        yield (*route, -1), node
        if is_node(node):
            yield from (((*route, at), each) for at, each in enumerate(node.objects))
            pending += (((*route, at), each) for at, each in enumerate(node.children))


def route_to(obj: Any) -> Route | None:
    """From its root. None for a slave."""
    route = [-1] if is_node(obj) else []
    while (parent := parent_of(obj)) is not None:
        siblings = list(parent.children if is_node(obj) else parent.objects)
        # SofaPython3 gives the same wrapper for an object for as long as that wrapper lives.
        at = next((at for at, each in enumerate(siblings) if each is obj), None)
        if at is None:
            return None
        route.insert(0, at)
        obj = parent
    return tuple(route)


def follow(root: Any, route: Route) -> Any:
    """The reverse of `route_to`; None if it leads nowhere."""
    return next((obj for found, obj in below(root) if found == route), None)


def has_python_state(obj: Any) -> bool:
    """Whether it has attributes, or a class of the user's that may give it some."""
    return bool(vars(obj)) or has_own_class(obj)


def has_own_class(obj: Any) -> bool:
    """Whether its class is the user's."""
    return not type(obj).__module__.startswith("Sofa.")
