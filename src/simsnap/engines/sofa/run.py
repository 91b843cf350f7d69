"""A scene in its worker, with the record of how it got where it is."""

from __future__ import annotations

from typing import NamedTuple

from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.build import bridge
from simsnap.engines.sofa.data_paths import address_of
from simsnap.engines.sofa.history import History, Jump
from simsnap.engines.sofa.wire import Value
from simsnap.engines.sofa.worker import Image, RefusedError, Worker
from simsnap.model.errors import MismatchError, PathError, SnapshotError

# For each path in a freshly loaded scene, the class there and a digest of its values.
Identity = dict[str, tuple[str, int]]
_NEW = History()
#: Setting this, which is no Data, seeds C's `rand`. So a replay seeds it at the same step.
RAND = "/.rand"


class Source(NamedTuple):
    """What a scene is loaded from."""

    path: str
    search_paths: tuple[str, ...]
    folder: str
    #: A copy's exporters must not write into its original's files.
    writes_files: bool = True


class Loaded(NamedTuple):
    """A worker, and what its scene was like when it had just been loaded."""

    source: Source
    worker: Worker
    identity: Identity
    image: Image | None

    @classmethod
    def start(cls, source: Source, *, quiet: bool = False) -> Loaded:
        """Load the scene in a new worker."""
        worker = Worker.start(source.folder)
        worker.quiet = quiet
        plugins = wire.pack(map(str, bridge().install.plugin_folders))
        try:
            if not source.writes_files:
                worker.call("discard output")
            worker.call("parse", source.path, wire.pack(source.search_paths), plugins)
            objects = list(wire.groups(worker.call("init"), 4))
        except SnapshotError as error:
            worker.close()
            hint = "\nName its folder in search_paths or SOFA_DATA_PATH."
            cause = error.cause + (hint if "NOT FOUND" in error.cause else "")
            raise SnapshotError(f"cannot load the scene: {cause}", source.path) from None
        places = records.paths_of([(wire.number(each[0]), wire.text(each[1])) for each in objects])
        kinds = [(wire.text(each[2]), wire.number(each[3])) for each in objects]
        return cls(source, worker, dict(zip(places, kinds, strict=True)), Image.of(worker))

    def afresh(self) -> Loaded:
        """The scene as it was loaded: in this worker if it can go back, else in a new one."""
        if self.image and self.image.restore():
            return self
        return self.again(self.source)

    def again(self, source: Source) -> Loaded:
        """The same scene in a new worker."""
        other = Loaded.start(source, quiet=True)
        check_identity(self.identity, other.identity)
        return other


def check_identity(wanted: Identity, found: Identity) -> None:
    """Raise at the first difference between two freshly loaded scenes."""
    for path in wanted | found:
        (was, digest), (now, other) = (each.get(path, ("nothing", 0)) for each in (wanted, found))
        if was != now:
            cause = f"the snapshot's scene has {was} here, and this one has {now}"
        elif digest != other:
            cause = f"this {now} was loaded with other values than the snapshot's"
        else:
            continue
        raise MismatchError(f"{cause}; load the same scene file and meshes", path)


class Run:
    """Steps and edits one loaded scene."""

    def __init__(
        self, loaded: Loaded, history: History = _NEW, primed: Image | None = None
    ) -> None:
        self.loaded, self.worker, self.history = loaded, loaded.worker, history
        #: After the first step, when SOFA has built what it builds on first use.
        self.primed = primed

    @classmethod
    def replay(cls, loaded: Loaded, history: History) -> Run:
        """Start over and repeat `history`. This may spoil the scene in `loaded`'s worker."""
        from tqdm import tqdm

        opening = history.opening()
        run = cls(loaded.afresh())
        run.worker.quiet = True
        try:
            for _, path, value in opening:
                run.set(path, value)
            if history.jump:
                run.step()
                run.jump(history.jump, history.edited_objects)
            with tqdm(total=history.repeated, desc="replaying", delay=2, disable=None) as bar:
                for edit in [*history.later_edits(), None]:
                    while run.history.steps < (edit.step if edit else history.steps):
                        run.step()
                        bar.update()
                    if edit:
                        run.set(edit.path, edit.value)
        finally:
            run.worker.quiet = False
        return run

    def jump(self, jump: Jump, edited_objects: frozenset[str]) -> None:
        """Write fields over a scene that has taken one step. A refusal leaves it half written."""
        try:
            self.worker.call("load fields", jump.fields)
        except RefusedError as refusal:
            raise MismatchError(f"the snapshot does not fit the scene: {refusal.cause}") from None
        self.history = self.history.jumped(jump, edited_objects)

    def step(self) -> None:
        self._record(self.history.stepped(), "step")
        if self.history.steps == 1:
            self.primed = Image.of(self.worker)

    def set(self, path: str, value: Value) -> None:
        """Write one Data."""
        request = ("seed", value.content) if path == RAND else ("set", *address_of(path), *value)
        try:
            self._record(self.history.edited(path, value), *request)
        except RefusedError as refusal:
            raise SnapshotError(f"cannot be set: {refusal.cause}", path) from None

    def get(self, path: str, *, up_to_date: bool = True) -> Value:
        """One Data."""
        try:
            if up_to_date:
                return self._read("get", *address_of(path))[0]
            return Value.from_parts(*wire.unpack(self.worker.call("peek", *address_of(path))))
        except RefusedError as refusal:
            raise PathError(refusal.cause, path) from None

    def motion(self) -> list[Value]:
        """The time, then the position and the velocity of each mechanical state."""
        return self._read("motion")

    def _read(self, command: str, *arguments: wire.Part) -> list[Value]:
        """Values that are up to date. Updating a Data may run an engine, so that is undone."""
        answer = self.worker.call(command, False, *arguments)
        if not answer:
            before = Image.of(self.worker)
            answer = self.worker.call(command, True, *arguments)
            if before:
                before.restore()
        return [Value.from_parts(*parts) for parts in wire.groups(answer, 3)]

    def _record(self, history: History, *request: wire.Part) -> None:
        before, sent = self.history, self.worker.sent
        try:
            self.history = history
            self.worker.call(*request)
        except BaseException as error:
            # A request that went out takes effect, even if waiting for it was interrupted.
            if isinstance(error, SnapshotError) or self.worker.sent == sent:
                self.history = before
            raise
