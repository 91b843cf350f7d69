"""What a copy shares with its original, and what it gets in place of windows and files."""

from __future__ import annotations

import copy
import functools
import io
import os
import sys
import threading
from dataclasses import dataclass
from typing import Any

from simsnap.capture import _native, catalog, class_layout, exclusion, registry
from simsnap.capture._native import Capture, Kind
from simsnap.capture.class_layout import is_frozen
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.naming import module_of, name_of
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.tree.attribute_use import attribute_use
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.capture.tree.stand_ins import new_one
from simsnap.capture.twin.rules import TransferRules
from simsnap.model.errors import UnsupportedError


class CopyRules(TransferRules):
    """The native transfer and the tree both follow these."""

    def __init__(self, capture: Capture, excluded: exclusion.Exclusions) -> None:
        super().__init__(capture)
        self._excluded_classes = excluded.classes
        self._stand_ins = {id(place.value): place.value for place in excluded.places}

    def is_shared(self, obj: Any) -> bool:
        """Code is. So is a constant that may be told by identity, as in `mode is IDLE`."""
        rule = _native.rule_for(obj)
        if is_definition := rule.overridden("is_definition"):
            return bool(is_definition(obj))
        is_marker = (
            rule.kind == Kind.OBJECT and id(obj) in self.constant_ids and _is_marker(rule.cls)
        )
        return is_marker and id(obj) in self._confirmed_constant_ids

    def stand_in(self, value: Any) -> Any:
        if id(value) not in self._stand_ins:
            self._stand_ins[id(value)] = self._stand_in(value)
        return self._stand_ins[id(value)]

    def blank(self, obj: Any) -> Any:
        """For any object that only its owner's code can make."""
        rule = _native.rule_for(obj)
        if blank := rule.overridden("blank"):
            return blank(obj)
        if rule.adapter is None:
            return _deep_copy(obj)
        # Another's adapter may keep a native handle in an ordinary attribute.
        if rule.allocate is None or not module_of(type(rule.adapter)).startswith("simsnap."):
            raise UnsupportedError(f"the adapter of {name_of(rule.cls)} needs `blank` to copy one")
        return class_layout.allocate(rule.cls)

    def check_complete(self, twin: Any) -> None:
        """Raise if the copy still lacks a native object, after its hooks have run."""
        if any(type(each) is _Missing for each in self._stand_ins.values()):
            for entry in ObjectGraph(capture_graph(twin), complete=False).placed():
                if type(entry.obj) is _Missing:
                    raise UnsupportedError(entry.obj.cause, entry.path)

    def _stand_in(self, value: Any) -> Any:
        cls = type(value)
        if issubclass(cls, self._excluded_classes):
            return value
        if _native.rule_for(value).kind != Kind.ALONE:
            # A native object that the hooks of its holder answer for. They may make a new one.
            try:
                return _deep_copy(value)
            except UnsupportedError as error:
                return _Missing(error.cause)
        if blank := getattr(registry.adapter_for(cls), "blank", None):
            return blank(value)
        if cls is threading.Condition:
            return threading.Condition(self.stand_in(value._lock))
        if any(value is each for each in (sys.stdin, sys.stdout, sys.stderr)):
            return value
        if catalog.listed(cls, catalog.FILES):
            return _nowhere(value)
        return value if catalog.listed(cls, catalog.SHARED_BY_COPIES) else new_one(name_of(cls))

    @functools.cached_property
    def _confirmed_constant_ids(self) -> frozenset[int]:
        return ModuleConstants(self.graph).named_ids()


@dataclass
class _Missing:
    cause: str

    def __getattr__(self, name: str) -> Any:
        raise (AttributeError if name.startswith("__") else UnsupportedError)(self.cause)


@functools.lru_cache(maxsize=1024)
def _is_marker(cls: Any) -> bool:
    """Whether its instances have nothing to go by but identity, or cannot change."""
    return is_frozen(cls) or (cls.__eq__ is object.__eq__ and not any(attribute_use(cls)))


def _deep_copy(obj: Any) -> Any:
    try:
        return copy.deepcopy(obj)
    except Exception as error:
        raise UnsupportedError(
            f"a copy needs a {name_of(type(obj))} of its own, and deepcopy cannot make one "
            f"({error}); have load_internal_state make it, or exclude it to share it"
        ) from error


def _nowhere(file: Any) -> Any:
    """What the copy writes is dropped, so that it does not end up in the original's file."""
    sink = io.BufferedWriter(_Sink())
    is_csv = module_of(type(file)) in ("csv", "_csv")
    if not (is_csv or hasattr(file, "encoding")):
        return sink
    text = io.TextIOWrapper(sink, "utf-8", "replace")
    if not is_csv:
        return text
    csv, names = sys.modules["csv"], getattr(file, "fieldnames", None)
    return csv.writer(text) if names is None else csv.DictWriter(text, names, "", "ignore")


class _Sink(io.RawIOBase):
    name = os.devnull

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return memoryview(data).nbytes
