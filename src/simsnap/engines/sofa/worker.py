"""The process that a scene runs in, so that no fault of SOFA's reaches the interpreter."""

from __future__ import annotations

import logging
import os
import select
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import weakref
from collections import deque
from typing import IO

from simsnap.engines.sofa import wire
from simsnap.engines.sofa.build import bridge
from simsnap.model.errors import SnapshotError

_DONE, _REFUSED = 0, 1
# An answer's status, the end of SOFA's messages, which come next, and the end of the payload.
_HEAD = struct.Struct("<3q")
_SHORT = 448  # Small enough for Python's own allocator.

_log = logging.getLogger("simsnap.sofa")


class RefusedError(SnapshotError):
    """The worker turned a request down, and lives on."""


class CrashError(SnapshotError):
    """The worker is gone."""


class Worker:
    """One end of the socket to a worker, which exits when this is closed or collected."""

    def __init__(
        self,
        channel: socket.socket,
        process: subprocess.Popen[bytes] | None = None,
        errors: IO[bytes] | None = None,
    ) -> None:
        self._channel = channel
        self._readable = select.poll()
        self._readable.register(channel, select.POLLIN)
        self._process = process
        self._errors = errors
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._unanswered = False
        self._close = weakref.finalize(self, _stop, channel, process, errors, self._owner)
        #: How many requests have gone out.
        self.sent = 0
        #: Images to free with the next request.
        self.unused: deque[int] = deque()
        #: Whether to drop SOFA's messages, for work that is repeated or was not asked for.
        self.quiet = process is None

    @classmethod
    def start(cls, folder: str) -> Worker:
        """A new worker whose working directory is `folder`."""
        built = bridge()
        ours, theirs = socket.socketpair()
        errors = tempfile.TemporaryFile()  # noqa: SIM115  (`_stop` closes it)
        with theirs:
            process = subprocess.Popen(
                built.command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=folder if os.path.isdir(folder) else None,
                env={
                    **os.environ,
                    "SOFA_ROOT": str(built.install.prefix),
                    "SOFA_PLUGIN_PATH": _plugin_path(folder),
                },
                start_new_session=True,  # Ctrl-C is for Python, which may want to save first.
            )
        return cls(ours, process, errors)

    @property
    def alive(self) -> bool:
        """False after a crash, and in a forked copy of Python, which must not share the socket."""
        return self._close.alive and self._owner == os.getpid()

    def close(self) -> None:
        """End the worker."""
        self._close()

    def fork(self) -> Worker:
        """A copy of the worker, with its images, that can be spoiled at will."""
        ours, theirs = socket.socketpair()
        copy = Worker(ours)
        with theirs:
            self.call("fork", descriptor=theirs.fileno())
        return copy

    def call(self, *request: wire.Part, descriptor: int | None = None) -> bytes:
        """The answer to a request. If waiting is interrupted, the request still takes effect."""
        if not self.alive:
            raise CrashError("SOFA's process has ended")
        with self._lock:
            if self._unanswered:
                self._answer()
            unused = []
            while self.unused:
                unused.append(self.unused.popleft())
            body = wire.pack((wire.pack(unused) if unused else b"", *request))
            self._send(wire.NUMBER.pack(len(body)) + body, descriptor)
            status, payload = self._answer()
        if status == _REFUSED:
            raise RefusedError(wire.text(payload).strip())
        return payload

    def _send(self, message: bytes, descriptor: int | None) -> None:
        try:
            sent = socket.send_fds(self._channel, [message], [descriptor]) if descriptor else 0
            self._channel.sendall(memoryview(message)[sent:], socket.MSG_NOSIGNAL)
            self._unanswered = True
            self.sent += 1
        except ConnectionError:
            raise self._crash() from None
        except BaseException:
            self.close()
            raise

    def _answer(self) -> tuple[int, bytes]:
        self._readable.poll()
        try:
            # Only one answer is ever on its way, and a short one comes whole in this read.
            answer = self._channel.recv(_SHORT)
            if len(answer) < _HEAD.size:
                answer += self._receive(_HEAD.size - len(answer))
            status, start, end = _HEAD.unpack_from(answer)
            if len(answer) < end:
                answer += self._receive(end - len(answer))
            self._unanswered = False
        except ConnectionError:
            raise self._crash() from None
        except BaseException:
            self.close()  # Half a message cannot be taken up again.
            raise
        payload = answer[start:]
        if start > _HEAD.size and not self.quiet:
            for level, sender, text in wire.groups(answer[_HEAD.size : start], 3):
                _log.log(wire.number(level), "[%s] %s", wire.text(sender), wire.text(text))
        if status not in (_DONE, _REFUSED):
            self.close()
            raise CrashError(f"SOFA failed: {wire.text(payload)}")
        return status, payload

    def _receive(self, size: int) -> bytes:
        pieces = []
        while size:
            pieces.append(self._channel.recv(size, socket.MSG_WAITALL))
            if not pieces[-1]:
                raise ConnectionError
            size -= len(pieces[-1])
        return b"".join(pieces)

    def _crash(self) -> CrashError:
        cause = ""
        if self._process and self._errors:
            status = self._process.wait()
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 600))
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            cause = f" ({ending}) {wire.text(self._errors.read())}".rstrip()
        self.close()
        return CrashError(f"SOFA crashed{cause}")


class Image:
    """A copy of a worker's memory, which the worker keeps for as long as this lives."""

    __slots__ = ("number", "worker")

    def __init__(self, worker: Worker, number: int) -> None:
        self.worker = worker
        self.number = number

    @classmethod
    def of(cls, worker: Worker) -> Image | None:
        """None if the scene has state outside its memory."""
        number = wire.number(worker.call("save")[wire.NUMBER.size :])
        return cls(worker, number) if number else None

    def restore(self) -> bool:
        """Put the worker back, if that can still be done."""
        try:
            self.worker.call("restore", self.number)
        except (RefusedError, CrashError):
            return False
        return True

    def __del__(self) -> None:
        self.worker.unused.append(self.number)


def _plugin_path(folder: str) -> str:
    """SOFA fails at a folder that is not there, and seeks a relative one beside the scene."""
    listed = filter(None, os.environ.get("SOFA_PLUGIN_PATH", "").split(os.pathsep))
    return os.pathsep.join(filter(os.path.isdir, (os.path.join(folder, each) for each in listed)))


def _stop(
    channel: socket.socket,
    process: subprocess.Popen[bytes] | None,
    errors: IO[bytes] | None,
    owner: int,
) -> None:
    channel.close()
    if errors:
        errors.close()
    if process and owner == os.getpid():
        process.kill()
        process.wait()
