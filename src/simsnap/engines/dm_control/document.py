"""One PyMJCF model as a table of its elements, read again only after the model has changed."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter, is_
from typing import Any, NamedTuple

from dm_control.mjcf import attribute

#: A row of the same table, or a key of the document's references.
Target = int | str
#: The links that are not XML attributes, each named after the slot that it fills.
SITE, ATTACHMENT, ATTACHED, SHARED = "_site", "_attachment", "_attachments", "_attributes"
#: The attribute of a NameScope that holds its `Watch`. Kept there, it is freed with the model.
WATCH = "_simsnap_watch"

_VALUE, _SPEC = attrgetter("_value"), attrgetter("_spec")
_PLAIN = (str, int, float)


class Row(NamedTuple):
    """An element. `values` and `links` have the attributes that are set."""

    classname: str
    tag: str
    parent: int
    values: tuple[tuple[str, str | int | float], ...]
    links: tuple[tuple[str, Target], ...]


@dataclass(frozen=True, eq=False)
class Table:
    """A model without its objects. Each row comes after its parent's and its older siblings'."""

    rows: tuple[Row, ...]
    #: Namespace, identifier and target. An empty namespace stands for the target's own.
    names: tuple[tuple[str, str, Target], ...]
    revision: int

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for equal tables. Unlike `==`, it tells 0.0 from -0.0."""
        return repr((self.rows, self.names))


class Document:
    """A table with the objects that it is about."""

    def __init__(self, table: Table, elements: list[Any], references: dict[str, Any]) -> None:
        self.table, self.elements = table, elements
        #: Arrays, assets and the elements of other models, which the general walk captures.
        self.references = references
        self._specs = list(map(_SPEC, elements))

    def has_its_elements(self) -> bool:
        """False if a file that the general walk wrote has made them into other elements since."""
        return all(map(is_, map(_SPEC, self.elements), self._specs))

    @functools.cached_property
    def row_of(self) -> dict[int, int]:
        """By an element's id."""
        return {id(element): row for row, element in enumerate(self.elements)}


class Watch:
    """Tells whether a model still equals a document.

    PyMJCF counts edits in the scope's revision, for its own caches. It does not count when it
    resolves or drops a reference, nor when an attached model sets an option that both share, so
    those attributes are compared.
    """

    def __init__(self, document: Document, *, is_written: bool = True) -> None:
        self.document = document
        self._revision = document.table.revision if is_written else None
        self._watched = list(_uncounted(document)) if is_written else []
        self._values = list(map(_VALUE, self._watched))

    def holds(self, scope: Any) -> bool:
        return scope._revision == self._revision and all(
            map(is_, map(_VALUE, self._watched), self._values)
        )


def _uncounted(document: Document) -> Iterator[Any]:
    is_shared: list[bool] = []
    for element, row in zip(document.elements, document.table.rows, strict=True):
        is_single = not element._spec.repeated and row.tag != "default"
        is_shared.append(row.parent < 0 or (is_single and is_shared[row.parent]))
        for each in own_attributes(element).values():
            if is_shared[-1] or (type(each) is attribute.Reference and each._value is not None):
                yield each


def own_attributes(element: Any) -> Any:
    """While a model is attached, its options are its parent's, and its own are set aside."""
    return element._attributes if element._own_attributes is None else element._own_attributes


def elements_below(root: Any) -> list[Any]:
    """A model's own elements, each after its parent."""
    elements = [root]
    for element in elements:
        elements += element._children
    return elements


def current(scope: Any) -> Document:
    """The same document for as long as the model does not change."""
    watch: Watch | None = vars(scope).get(WATCH)
    if watch is None or not watch.holds(scope):
        watch = vars(scope)[WATCH] = Watch(_Reader(scope).document)
    return watch.document


class _Reader:
    def __init__(self, scope: Any) -> None:
        elements = elements_below(scope._mjcf_model)
        self._rows = {id(element): row for row, element in enumerate(elements)}
        self._references = {"root": elements[0]}
        self._keys: dict[int, str] = {}
        rows = tuple([self._row(element, row) for row, element in enumerate(elements)])
        names = [
            self._name(namespace, identifier, named)
            for namespace, entries in sorted(scope._namespaces.items())
            for identifier, named in sorted(entries.items())
        ]
        table = Table(rows, tuple(sorted(names, key=str)), scope._revision)
        self.document = Document(table, elements, self._references)

    def _row(self, element: Any, row: int) -> Row:
        tag = element._spec.name
        found = [(n, a._value) for n, a in own_attributes(element).items() if a._value is not None]
        values = tuple([pair for pair in found if type(pair[1]) in _PLAIN])
        linked = [pair for pair in found if type(pair[1]) not in _PLAIN]
        linked += ((ATTACHED, other) for other in element._attachments.values())
        if element._own_attributes is not None:
            owners = (each._parent for each in element._attributes.values())
            linked.append((SHARED, next(owners, element)))
        if hasattr(type(element), SITE):
            linked += ((SITE, element._site), (ATTACHMENT, element._attachment))
        links = tuple([(name, self._target(each, f"{tag}{row}_{name}")) for name, each in linked])
        return Row(
            type(element).__name__, tag, self._rows.get(id(element._parent), -1), values, links
        )

    def _name(self, namespace: str, identifier: str, named: Any) -> tuple[str, str, Target]:
        # The namespace of a joint in an attachment frame has the frame's id() in it.
        is_own = id(named) in self._rows and named._spec.namespace == namespace
        return "" if is_own else namespace, identifier, self._target(named, namespace)

    def _target(self, obj: Any, key: str) -> Target:
        if id(obj) in self._rows:
            return self._rows[id(obj)]
        if id(obj) not in self._keys:
            self._keys[id(obj)] = f"{key}_{len(self._keys)}" if key in self._references else key
            self._references[self._keys[id(obj)]] = obj
        return self._keys[id(obj)]
