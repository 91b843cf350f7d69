"""Applies the files of SOFA's own snapshot proposal, which hold every Data and Link as text."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.data_paths import address_of
from simsnap.engines.sofa.run import Run
from simsnap.engines.sofa.scene import Scene, as_numbers
from simsnap.engines.sofa.wire import Value
from simsnap.engines.sofa.worker import CrashError, RefusedError, Worker
from simsnap.model import paths
from simsnap.model.errors import FormatError, InexactWarning, MismatchError
from simsnap.model.tree import Node

import numpy as np

# The proposal's programs have OpenGL; here such a model is its base class.
_STAND_INS = {"OglModel": "VisualModelImpl", "DAGNode": "Node"}
# SOFA keeps tables beside these that only its own topology changes keep in step.
_ELEMENTS = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")
# A path rests on the first. In the others, a solver notes the state of its matrix and its thread.
_NEVER_SET = ("name", "enableAssembly", "factorizationInvalidation")
_RENAMED = ("position", "velocity", "force")
_MOST_NAMED = 5


class Printed(NamedTuple):
    """An object's Data and Links as SOFA prints them: the name, type and value of each."""

    record: records.Record
    data: list[tuple[str, ...]]
    links: list[tuple[str, ...]]


def printed(worker: Worker) -> dict[str, Printed]:
    """Each object by its path. This brings every Data up to date, so it is for a fork."""

    def texts(part: bytes) -> list[tuple[str, ...]]:
        return [tuple(map(wire.text, each)) for each in wire.groups(part, 3)]

    listed = wire.groups(worker.call("save text"), 3)
    found = records.by_path(records.fetch(worker, shown=False)).items()
    return {
        path: Printed(record, texts(data), texts(links))
        for (path, record), (_, data, links) in zip(found, listed, strict=True)
    }


def is_foreign(root: Node) -> bool:
    """Whether another program wrote the tree."""
    return root.get("layout") is None


def apply(root: Node, scene: Scene) -> None:
    """Set what differs from SOFA's text of the scene, once a copy has taken that and a step."""
    run, saved = scene._running(), dict(paths.walk(root))
    shared = {path: node for path, node in saved.items() if path in run.loaded.identity}
    if len(shared) == 1 < len(saved):
        raise MismatchError("no node or component of the snapshot is in this scene")
    copy = _copy_of(run)
    with closing(copy.worker):
        trial = _Trial(copy, saved)
        trial.take(shared)
    for _ in range(trial.first_steps):
        run.step()
    for path, value in trial.edits:
        run.set(path, value)
    remarks = [
        _listing("The scene lacks", trial.absent),
        _listing("The snapshot lacks", [p for p in run.loaded.identity if p not in saved]),
        _listing("These were left as they are", [f"{p} ({why})" for p, why in trial.left.items()]),
    ]
    warnings.warn(
        "this snapshot holds SOFA's Data as text, with too few digits and no internal state, "
        f"so the run will not go on exactly.{''.join(remarks)}",
        InexactWarning,
        stacklevel=2,
    )


def _listing(heading: str, items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return f" {heading}: {', '.join(items[:_MOST_NAMED])}{more}." if items else ""


def _copy_of(run: Run) -> Run:
    """The same run in a process that writes no files."""
    try:
        return Run(run.loaded._replace(worker=run.worker.fork(), image=None), run.history)
    except RefusedError:
        source = run.loaded.source._replace(writes_files=False)
        copy = Run.replay(run.loaded._replace(source=source, image=None), run.history)
        copy.worker.quiet = True
        return copy


class _Trial:
    """Finds the edits that a file asks for, by making them on a copy of the scene."""

    def __init__(self, copy: Run, saved: dict[str, Node]) -> None:
        self._run, self._saved = copy, saved
        self.first_steps = 0
        self.edits: list[tuple[str, Value]] = []
        #: The file's objects and Data that the scene lacks.
        self.absent: list[str] = []
        #: What differs and is not set, with the reason.
        self.left: dict[str, str] = {}

    def take(self, shared: dict[str, Node]) -> None:
        """Raises if a value does not fit, or if SOFA does not survive the next step."""
        where = None
        try:
            present = printed(self._run.worker)
            if self._run.history.steps == 0 and _needs_first_step(shared, present):
                self._run.step()
                self.first_steps, present = 1, printed(self._run.worker)
            self.absent = [path for path in self._saved if path not in present]
            for path, node in shared.items():
                lacking = _saved_texts(node, present[path]).keys() - _texts(present[path])
                self.absent += [f"{path}.{name}" for name in sorted(lacking)]
            # The second round is for Data that took a parent's new value in the first.
            for is_second in (False, True):
                present = printed(self._run.worker) if is_second else present
                for path, node in shared.items():
                    for where, text, now, is_link in _differences(path, node, present[path]):
                        self._set(where, text, now, is_link, present[path].record)
                    where = None
            self._run.step()
        except CrashError as error:
            doing = "reading this value" if where else "a trial step with the snapshot's values"
            raise MismatchError(f"in {doing}, {error.cause}", where) from None

    def _set(self, path: str, text: str, now: str, is_link: bool, owner: records.Record) -> None:
        subject = f"{path.rpartition('.')[0]}.name" if is_link else path
        if wire.number(self._call("concerns files", subject)):
            self.left[path] = "it concerns files"
            return
        if is_link:
            value = self._link(path, text)
        elif (like := self._run.get(path, up_to_date=False)).is_numeric:
            value = _numbers(path, text, now, like, owner)
        else:
            value = self._text(path, text, now)
        if value is not None and path not in self.left:
            self._run.set(path, value)
            self.edits.append((path, value))

    def _link(self, path: str, text: str) -> Value | None:
        value = Value.of(" ".join(text.split()))._replace(dtype=wire.LINK)
        try:
            return value if wire.number(self._call("changes link", path, *value)) else None
        except RefusedError as refusal:
            names = [self._saved[each].name for each in self.absent if each in self._saved]
            if not any(name and name in text for name in names):
                raise MismatchError(refusal.cause, path) from None
        self.left[path] = "the scene lacks its target"
        return None

    def _text(self, path: str, text: str, now: str) -> Value | None:
        result = self._reprinted(path, text)
        if result == text.split():
            return Value.of(text)
        # SOFA 25.12 prints a list of strings as ["a", "b"], and reads only `a b`.
        words = " ".join(re.findall(r'"(.*?)"', text))
        if text.startswith("[") and self._reprinted(path, words) == text.split():
            return Value.of(words)
        # Text that someone typed may have another spelling. A wrong reader garbles that too.
        if result and result != now.split() and self._reprinted(path, " ".join(result)) == result:
            return Value.of(text)
        if result is None and now.strip() and self._reprinted(path, now) == now.split():
            raise FormatError(f"SOFA cannot read {text!r:.80}", path)
        self.left[path] = "SOFA does not take its text"
        return None

    def _reprinted(self, path: str, text: str) -> list[str] | None:
        try:
            return wire.text(wire.unpack(self._call("reprint", path, text))[0]).split()
        except RefusedError:
            return None

    def _call(self, command: str, path: str, *more: wire.Part) -> bytes:
        answer = self._run.worker.call(command, *address_of(path), *more)
        return answer if command == "reprint" else answer[wire.NUMBER.size :]


def _needs_first_step(shared: dict[str, Node], present: dict[str, Printed]) -> bool:
    """A later state counts on what SOFA does in its first step, such as noting start positions.

    A file without the velocities would not undo that step's motion.
    """
    has_all = all(
        "velocity" in _saved_texts(node, present[path])
        for path, node in shared.items()
        if present[path].record.classname == "MechanicalObject"
    )
    changed = (each[0] for each in _differences("/", shared["/"], present["/"]))
    return has_all and "/.time" in changed


def _differences(path: str, saved: Node, present: Printed) -> Iterator[tuple[str, str, str, bool]]:
    """The path, the file's text, the scene's, and whether it is a Link."""
    classname = present.record.classname
    if saved.classname not in ("", classname) and _STAND_INS.get(saved.classname) != classname:
        cause = f"the snapshot has {saved.classname} here, and the scene has {classname}"
        raise MismatchError(cause, path)
    data = _texts(present)
    for name, text in _saved_texts(saved, present).items():
        if name not in _NEVER_SET and name in data and text.split() != data[name].split():
            yield f"{path}.{name}", text, data[name], False
    links = {name: text for name, _, text in present.links}
    for link in saved.links:
        # The proposal's reader passes over an empty Link too.
        if link.value.strip() and link.value != links.get(link.name, link.value):
            yield f"{path}.{paths.segments([link.name])[0]}", link.value, links[link.name], True


def _texts(present: Printed) -> dict[str, str]:
    declared = paths.segments(each.name for each in present.record.data)
    return dict(zip(declared, (each[2] for each in present.data), strict=True))


def _saved_texts(saved: Node, present: Printed) -> dict[str, str]:
    """By the names that the Data were declared with, which a multistep solver changes."""
    names = [each.name for each in saved.data]
    for index, field in enumerate(present.record.data[: len(names)]):
        if field.name in _RENAMED and re.fullmatch(r"[xvf]\+\d+", names[index]):
            names[index] = field.name
    return dict(zip(paths.segments(names), (_as_text(d.value) for d in saved.data), strict=True))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else " ".join(map(str, np.ravel(value).tolist()))


def _numbers(path: str, text: str, now: str, like: Value, owner: records.Record) -> Value | None:
    numbers = as_numbers(text, like, path)
    if np.array_equal(numbers, as_numbers(now, like, path), equal_nan=True):
        return None
    if path.rpartition(".")[2] in _ELEMENTS and like.dtype.startswith("u"):
        # SOFA makes some of these lists only when they are first asked for.
        if numbers.size and like.content and owner.classname != "VisualModelImpl":
            raise MismatchError("the snapshot has other elements, and text cannot cut", path)
        return None
    # A state's scratch vectors are empty until a step uses them.
    if not numbers.size and (not like.width or owner.classname == "MechanicalObject"):
        return None
    return Value(like.dtype, 0, numbers.tobytes())
