"""The adapters of PyMJCF's classes. A model's NameScope answers for all of its elements."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Replaced, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import data_of, find_link, index, require
from simsnap.engines.dm_control import rebuild
from simsnap.engines.dm_control.compat import ELEMENT_SLOTS, SCOPE_FIELDS
from simsnap.engines.dm_control.decode import read_table
from simsnap.engines.dm_control.document import WATCH, Document, Watch, current
from simsnap.engines.dm_control.encode import table_node
from simsnap.model.assets import Asset
from simsnap.model.tree import Component, Node

from dm_control.mjcf import attribute, constants, element, namescope, physics


class ScopeAdapter(Adapter):
    """Saves and restores a model at the cost of a comparison, while it does not change."""

    fixed = False
    hidden = SCOPE_FIELDS | {WATCH}

    def save(self, obj: Any) -> tuple[Document, References]:
        document = current(obj)
        return document, document.references

    def ready(self, obj: Any, state: Document) -> None:
        if not (_was_last(obj, state) or state.has_its_elements()):
            raise Replaced("the model's elements were replaced by a restore from a file")

    def restore(self, obj: Any, state: Document) -> None:
        if not (_was_last(obj, state) and vars(obj)[WATCH].holds(obj)):
            rebuild.write(obj, state)

    def transfer(self, twin: Any, obj: Any, state: Document, twins: Twins) -> Any:
        root = twins[state.elements[0]]
        scope = rebuild.scope_of(root)
        live = current(scope)
        is_alike = live.table.fingerprint == state.table.fingerprint
        elements = live.elements if is_alike else rebuild.elements_for(root, state.table)
        _expect(scope, Document(state.table, elements, {}))

        def finish() -> None:
            references = {key: twins[each] for key, each in state.references.items()}
            is_same = is_alike and all(each is references[k] for k, each in live.references.items())
            (rebuild.adopt if is_same else rebuild.write)(
                scope, Document(state.table, elements, references)
            )

        twins.after(finish)
        return scope

    def describe(self, obj: Any, state: Document, writer: Writer) -> Node:
        return table_node(state.table)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # A root and its scope belong together, so the root's own scope takes the state.
        table, root = read_table(node), loader.reference(node, "root")
        require(isinstance(root, element.RootElement), "root", "is not a RootElement")
        scope = rebuild.scope_of(root)
        _expect(scope, Document(table, rebuild.elements_for(root, table), {}))
        return scope

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        expected = _document_of(obj)
        rebuild.write(obj, Document(expected.table, expected.elements, references))


def _was_last(scope: Any, document: Document) -> bool:
    return WATCH in vars(scope) and _document_of(scope) is document


def _expect(scope: Any, document: Document) -> None:
    """Let the elements' adapter find them, before the references are there to be written."""
    vars(scope)[WATCH] = Watch(document, is_written=False)


def _document_of(scope: Any) -> Document:
    watch: Watch = vars(scope)[WATCH]
    return watch.document


class RootAdapter(Adapter):
    """The walk follows only its link to its scope."""

    fixed = False
    hidden = ELEMENT_SLOTS

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        return _built(twin, type(obj))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return _built(obj, cls)


def _built(obj: Any, cls: type) -> Any:
    return object.__new__(cls) if obj is None else obj


class ElementAdapter(RootAdapter):
    """It stands for a row of its model's table, or for none if it was removed."""

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        scope = obj._cached_namescope
        elements = _document_of(twins[scope]).elements
        row = twins.state_of(scope).row_of.get(id(obj))
        if row is None:
            return rebuild.removed_element(type(obj), elements[0], *_kind_of(obj))
        return elements[row]

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        scope, (tag, namespace) = obj._cached_namescope, _kind_of(obj)
        row = writer.state_of(scope).row_of.get(id(obj))
        place = {"removed": namespace} if row is None else {"row": row}
        link = writer.link_to("model", scope)
        return Component("", "", data_of({"tag": tag, **place}), (link,) if link else ())

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        link = find_link(node, "model")
        scope = loader.linked(link) if link else None
        require(isinstance(scope, namescope.NameScope), "model", "is not a NameScope")
        elements = _document_of(scope).elements
        if node.get("row") is None:
            kind = node.value("tag", str), node.value("removed", str)
            return rebuild.removed_element(cls, elements[0], *kind)
        found = elements[index(node, "row", len(elements))]
        require(type(found) is cls, "row", f"is not a {cls.__name__}")
        return found


def _kind_of(obj: Any) -> tuple[str, str]:
    return obj.tag, (obj.spec.namespace or "").partition(constants.NAMESPACE_SEPARATOR)[0]


class ListViewAdapter(Adapter):
    """`body.geom` and the like, which hold their parent's own list of children."""

    fixed = False
    hidden = frozenset({"_spec", "_elements"})

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        view = object.__new__(type(obj))
        twins.after(lambda: _point_at_children(view, obj.tag))
        return view

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", "", data_of({"tag": obj.tag}))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Always a new one, since a restore that fails could not undo what `attach` does.
        return object.__new__(cls)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        _point_at_children(obj, node.value("tag", str))


def _point_at_children(view: Any, tag: str) -> None:
    view._spec, view._elements = view._parent._spec.children[tag], view._parent._children


class BindingAdapter(Adapter):
    """`physics.bind(...)`, whose `_attributes` is a large constant table of its module."""

    fixed = False
    hidden = frozenset({"_attributes"})

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        return _binding(twin, type(obj), obj._namespace)

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", "", internal=data_of({"namespace": obj._namespace}))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        namespace = node.value("namespace", str)
        require(namespace in physics._ATTRIBUTES, "namespace", "is not a kind of element")
        return _binding(obj, cls, namespace)


def _binding(live: Any, cls: type, namespace: str) -> Any:
    """The live one if it is for this kind of element, or else a new one."""
    binding = _built(live if live is not None and live._namespace == namespace else None, cls)
    binding._attributes = physics._ATTRIBUTES[namespace]
    return binding


class AssetAdapter(Adapter):
    """The contents of a mesh or texture file, which `assets=False` may leave out."""

    fixed = False
    hidden = frozenset({"contents"})

    def save(self, obj: Any) -> tuple[bytes | str, References]:
        contents = obj.contents
        return contents if isinstance(contents, bytes | str) else bytes(contents), None

    def restore(self, obj: Any, state: bytes | str) -> None:
        obj.contents = state

    def transfer(self, twin: Any, obj: Any, state: bytes | str, twins: Twins) -> Any:
        twin = _built(twin, type(obj))
        twin.contents = state
        return twin

    def describe(self, obj: Any, state: bytes | str, writer: Writer) -> Node:
        return Component("", "", (Asset.of("file", state),))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = _built(obj, cls)
        obj.contents = node.value("file", (bytes, str))
        return obj


ADAPTERS: dict[type, Adapter] = {
    namescope.NameScope: ScopeAdapter(),
    element.RootElement: RootAdapter(),
    element._ElementImpl: ElementAdapter(),
    element._ElementListView: ListViewAdapter(),
    attribute.Asset: AssetAdapter(),
    physics.Binding: BindingAdapter(),
}
