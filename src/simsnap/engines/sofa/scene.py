"""The scene that users hold."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from simsnap.engines.sofa.run import Loaded, Run, Source
from simsnap.engines.sofa.wire import Value
from simsnap.engines.sofa.worker import CrashError
from simsnap.model.errors import SnapshotError

import numpy as np

StrPath = str | os.PathLike[str]


class Scene:
    """A SOFA scene, running in a process of its own. `load` makes one."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def step(self, count: int = 1) -> None:
        """Advance the scene.

        Args:
            count: How many time steps to take.

        Raises:
            SnapshotError: `count` is negative, or SOFA crashed.

        Examples:
            >>> import simsnap
            >>> scene = simsnap.sofa.load("examples/sofa_slab.scn")
            >>> scene.step(3)
            >>> scene.time > 0
            True
        """
        if count < 0:
            raise SnapshotError(f"cannot take {count} steps; restore a snapshot to go back")
        run = self._running()
        try:
            for _ in range(count):
                run.step()
        except CrashError as error:
            cause = f"in step {run.history.steps + 1}, {error.cause}"
            raise SnapshotError(cause, run.loaded.source.path) from None

    @property
    def time(self) -> float:
        """The simulated time."""
        return float(self.data("/.time"))

    def data(self, path: str) -> Any:
        """Read a Data.

        Args:
            path: Such as `/Liver/dofs.position`, or `/.dt` on the root.

        Returns:
            A copy: a NumPy array or scalar for numbers, and SOFA's text for any other type.

        Raises:
            PathError: The scene has no such Data.

        Examples:
            >>> import simsnap
            >>> scene = simsnap.sofa.load("examples/sofa_slab.scn")
            >>> scene.data("/.gravity").shape
            (3,)
        """
        value = self._running().get(path).decoded()
        return value.copy() if isinstance(value, np.ndarray) else value

    def set(self, path: str, value: Any) -> None:
        """Write a Data. This does not call `reinit`.

        Args:
            path: As for `data`.
            value: Numbers, or text in the syntax of a scene file.

        Raises:
            SnapshotError: The scene has no such Data, or the value does not fit it.

        Examples:
            >>> import simsnap
            >>> scene = simsnap.sofa.load("examples/sofa_slab.scn")
            >>> scene.set("/.gravity", "0 0 -1.6")
            >>> scene.data("/.gravity").tolist()
            [0.0, 0.0, -1.6]
        """
        run = self._running()
        now = run.get(path, up_to_date=False)
        if now.is_numeric:
            run.set(path, Value(now.dtype, 0, as_numbers(value, now, path).tobytes()))
        elif isinstance(value, str):
            run.set(path, Value.of(value))
        else:
            raise SnapshotError(f"takes text, not {type(value).__name__}", path)

    def _running(self) -> Run:
        """The run, brought back first if its process crashed or belongs to Python's parent."""
        if not self._run.worker.alive:
            self._run = Run.replay(self._run.loaded, self._run.history)
        return self._run

    def __repr__(self) -> str:
        name = Path(self._run.loaded.source.path).name
        return f"<SOFA scene {name!r} after {self._run.history.steps} steps>"


def load(path: StrPath, search_paths: Iterable[StrPath] | StrPath = ()) -> Scene:
    """Load and initialise an XML scene. The first call on a machine installs SOFA.

    Args:
        path: The scene's file.
        search_paths: Where meshes are, if not beside the scene or in `SOFA_DATA_PATH`.

    Returns:
        The scene, running in a process of its own.

    Raises:
        SnapshotError: A file, plugin or component is missing, or SOFA cannot be installed.

    Examples:
        >>> import simsnap
        >>> scene = simsnap.sofa.load("examples/sofa_slab.scn")
        >>> scene.time
        0.0
    """
    file = Path(path).absolute()
    if not file.is_file():
        raise SnapshotError("no such file", str(path))
    if isinstance(search_paths, str | os.PathLike):
        search_paths = [search_paths]
    listed = filter(None, os.environ.get("SOFA_DATA_PATH", "").split(os.pathsep))
    folders = tuple(os.path.abspath(each) for each in (file.parent, *search_paths, *listed))
    return Scene(Run(Loaded.start(Source(str(file), folders, os.getcwd()))))


def as_numbers(value: Any, like: Value, path: str) -> np.ndarray:
    """`value`, which may be text, in the type of `like`."""
    dtype = np.dtype(like.dtype)
    try:
        given = np.array(_words(value), float) if isinstance(value, str) else np.asarray(value)
        if given.dtype.kind not in "biuf":
            raise TypeError
    except (TypeError, ValueError):
        raise SnapshotError(f"takes numbers, not {value!r:.80}", path) from None
    if given.ndim > 1 and like.width and given.shape[-1] != like.width:
        raise SnapshotError(f"has rows of {like.width} numbers, not {given.shape[-1]}", path)
    with np.errstate(invalid="ignore", over="ignore"):
        numbers = given.astype(dtype)
    if dtype.kind != "f" and not np.array_equal(numbers, given):
        raise SnapshotError(f"holds {dtype}, which {value!r:.80} does not fit", path)
    return numbers


def _words(text: str) -> list[str]:
    words = text.translate(str.maketrans("[],", "   ")).lower().split()
    return [{"true": "1", "false": "0"}.get(word, word) for word in words]
