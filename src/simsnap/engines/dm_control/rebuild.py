"""Makes a PyMJCF model fit a table, keeping the live elements that the table has too."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from typing import Any

from simsnap.engines._kit.nodes import require
from simsnap.engines.dm_control.document import (
    ATTACHED,
    ATTACHMENT,
    SHARED,
    SITE,
    WATCH,
    Document,
    Row,
    Table,
    Watch,
    elements_below,
    own_attributes,
)
from simsnap.model.errors import MismatchError

from dm_control.mjcf import attribute, constants, namescope, schema
from dm_control.mjcf import element as element_module

_Element = element_module._ElementImpl
CLASSES = {
    name: cls
    for name, cls in vars(element_module).items()
    if isinstance(cls, type) and issubclass(cls, _Element) and cls is not element_module.RootElement
}
# An element's own `__setattr__` is slow, and takes unknown names for XML attributes.
_set = object.__setattr__


def scope_of(root: Any) -> Any:
    """The scope of a root element. One that was only allocated becomes an empty model."""
    try:
        return object.__getattribute__(root, "_namescope")
    except AttributeError:
        _set(root, "_namescope", namescope.NameScope("", root))
        _initialise(root, schema.MUJOCO, None)
        return root._namescope


def elements_for(root: Any, table: Table) -> list[Any]:
    """An element for each row: a live one of the same place and name, or else a new one."""
    unmatched: dict[tuple[Any, ...], deque[Any]] = defaultdict(deque)
    for each in elements_below(root)[1:]:
        name = getattr(own_attributes(each).get("name"), "_value", None)
        unmatched[id(each._parent), type(each).__name__, each._spec.name, name].append(each)
    elements = [root]
    for row in table.rows[1:]:
        parent = elements[row.parent]
        found = unmatched.get((id(parent), row.classname, row.tag, dict(row.values).get("name")))
        elements.append(found.popleft() if found else _new_child(parent, row))
    for element, row in zip(elements, table.rows, strict=True):
        for name, _ in (*row.values, *row.links):
            if name not in element._spec.attributes and name not in _slot_links(element):
                raise _not_in_schema(f"the attribute {name!r} of <{row.tag}>")
    return elements


def _slot_links(element: Any) -> tuple[str, ...]:
    return (ATTACHED, SHARED, *((SITE, ATTACHMENT) if hasattr(type(element), SITE) else ()))


def _not_in_schema(what: str) -> MismatchError:
    return MismatchError(f"this dm_control lacks {what}; use the version that saved the snapshot")


def _new_child(parent: Any, row: Row) -> Any:
    element: Any = object.__new__(CLASSES[row.classname])
    if hasattr(type(element), SITE):
        spec = _frame_spec(element, parent)
    elif (spec := parent._spec.children.get(row.tag)) is None:
        raise _not_in_schema(f"<{row.tag}> in <{parent.tag}>")
    _initialise(element, spec, parent)
    return element


def _frame_spec(frame: Any, parent: Any) -> Any:
    """Each attachment frame has namespaces of its own for what is in it."""
    spec = schema.WORLD_ATTACHMENT_FRAME if parent._is_worldbody else schema.ATTACHMENT_FRAME
    suffix = f"{constants.NAMESPACE_SEPARATOR}attachment_frame_{id(frame)}"
    children = OrderedDict(
        (tag, child._replace(namespace=child.namespace and child.namespace + suffix))
        for tag, child in spec.children.items()
    )
    return spec._replace(children=children)


def _initialise(element: Any, spec: Any, parent: Any) -> None:
    """PyMJCF's own constructor, made to add no children and to insist on no values."""
    optional = {
        n: a._replace(required=False) if a.required else a for n, a in spec.attributes.items()
    }
    _Element.__init__(element, spec._replace(attributes=optional, children={}), parent)
    _set(element, "_spec", spec)
    for name, each in element._attributes.items():
        each._required = spec.attributes[name].required


def removed_element(cls: type, root: Any, tag: str, namespace: str) -> Any:
    """A new element that is as `remove` leaves one."""
    specs = [schema.MUJOCO]
    for spec in specs:
        if (spec.name, spec.namespace or "") == (tag, namespace):
            element: Any = object.__new__(cls)
            _initialise(element, spec, root)
            _remove(element)
            return element
        specs += (child for child in spec.children.values() if child is not spec)
    raise _not_in_schema(f"<{tag}>")


def _remove(element: Any) -> None:
    for each in own_attributes(element).values():
        each._value = None
    if element._spec.repeated or element._spec.on_demand:
        _set(element, "_parent", None)
        _set(element, "_is_removed", True)
    element._children[:] = (
        each for each in element._children if not (each._spec.repeated or each._spec.on_demand)
    )


def write(scope: Any, document: Document) -> None:
    """Give the document's elements its state. The model's other elements are removed."""
    table, elements = document.table, document.elements
    vars(scope)[WATCH] = Watch(document, is_written=False)

    def resolve(target: int | str) -> Any:
        return elements[target] if isinstance(target, int) else document.references[target]

    for element in elements_below(elements[0]):
        if id(element) not in document.row_of:
            _remove(element)
    scope._files.clear()
    for element, row in zip(elements, table.rows, strict=True):
        parent = elements[row.parent] if row.parent >= 0 else None
        _write_element(element, row, parent, [(name, resolve(each)) for name, each in row.links])
        scope._files.update(
            [a for a in own_attributes(element).values() if type(a) is attribute.File]
        )
    scope._namespaces.clear()
    for namespace, identifier, target in table.names:
        named = resolve(target)
        scope._namespaces[namespace or named._spec.namespace][identifier] = named
    adopt(scope, document)


def adopt(scope: Any, document: Document) -> None:
    """Note that the model equals the document."""
    # PyMJCF keeps an identifier until the revision rises, and a restore may lower that.
    for element in document.elements:
        _set(element, "_cached_revision", -1)
    scope._revision = document.table.revision
    vars(scope)[WATCH] = Watch(document)


def _write_element(element: Any, row: Row, parent: Any, links: list[tuple[str, Any]]) -> None:
    own = own_attributes(element)
    for each in own.values():
        each._value = None
    for name, value in row.values:
        own[name]._value = value
    slots = {"_parent": parent, "_is_removed": False, "_attributes": own, "_own_attributes": None}
    element._attachments.clear()
    for name, linked in links:
        if name in own:
            own[name]._value = linked
            continue
        require(isinstance(linked, _Element), name, "is not an element")
        if name == ATTACHED:
            element._attachments[linked.namescope] = linked
        elif name == SHARED:
            slots |= {"_attributes": own_attributes(linked), "_own_attributes": own}
        else:
            slots[name] = linked
    for name, value in slots.items():
        _set(element, name, value)
    element._children.clear()
    if parent is not None:
        parent._children.append(element)
