"""One job at a time in another thread."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable


class Background:
    """Runs a job while the caller goes on. Its error is raised by the next `wait` or `check`."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._job: Callable[[], None] | None = None
        self._errors: list[BaseException] = []
        weakref.finalize(self, _log_unseen, self._errors)

    def start(self, job: Callable[[], None]) -> None:
        self.wait()
        # Held here too, so that an engine's objects are never freed in the other thread.
        self._job = job
        # Not a daemon, so the interpreter finishes the job before it exits.
        self._thread = threading.Thread(
            target=_run, args=(job, self._errors), name="simsnap writer", daemon=False
        )
        self._thread.start()

    def wait(self) -> None:
        if self._thread is not None:
            self._thread.join()
        self.check()

    def check(self) -> None:
        if self._thread is not None and not self._thread.is_alive():
            self._thread = self._job = None
        if self._errors:
            raise self._errors.pop()


def _run(job: Callable[[], None], errors: list[BaseException]) -> None:
    try:
        job()
    except BaseException as error:
        errors.append(error)


def _log_unseen(errors: list[BaseException]) -> None:
    for error in errors:
        logging.getLogger("simsnap").error("the last snapshot was not saved: %s", error)
