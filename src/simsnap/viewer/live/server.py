"""Serves a session on the loopback address, to the holder of its link alone."""

from __future__ import annotations

import contextlib
import queue
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from simsnap.model.errors import SnapshotError
from simsnap.viewer.live.session import Session
from simsnap.viewer.page import render

_UPLOAD_LIMIT = 1 << 30
_MOST_DIGITS = 18
# In seconds. Ctrl-C may land on another thread, and is only acted on once this one wakes.
_LONGEST_WAIT = 0.2


class LiveServer(ThreadingHTTPServer):
    """Requests come in on their own threads, and are carried out by the one that calls `run`."""

    def __init__(self, session: Session, title: str, port: int = 0) -> None:
        self.page = render(title, {"live": True})
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise SnapshotError(f"cannot listen on port {port} ({error}); try another") from error
        self.session = session
        self.token = secrets.token_urlsafe()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"
        self._jobs: queue.SimpleQueue[tuple[Callable[[], bytes], Future[bytes]]]
        self._jobs = queue.SimpleQueue()

    def run(self) -> None:
        """Step the simulation and answer the page, until interrupted."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        try:
            while True:
                wait = min(self.session.seconds_to_wait(), _LONGEST_WAIT)
                with contextlib.suppress(queue.Empty):
                    job, future = self._jobs.get(timeout=wait)
                    try:
                        future.set_result(job())
                    except Exception as error:
                        future.set_exception(error)
                self.session.tick()
        finally:
            self.shutdown()

    def between_steps(self, job: Callable[[], bytes]) -> bytes:
        future: Future[bytes] = Future()
        self._jobs.put((job, future))
        return future.result()


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 60

    def do_GET(self) -> None:
        if self._admitted():
            self._reply(HTTPStatus.OK, self.server.page, "text/html; charset=utf-8")

    def do_POST(self) -> None:
        if not self._admitted():
            return
        query = {**self._query(), "length": self.headers.get("Content-Length", "0")}
        texts = {name: query.get(name, "0") for name in ("number", "seen", "version", "length")}
        if wrong := [name for name, text in texts.items() if not _is_integer(text)]:
            return self._reply(HTTPStatus.BAD_REQUEST, f"{wrong[0]}: not a whole number".encode())
        number, seen, version, length = map(int, texts.values())
        if not 0 <= length <= _UPLOAD_LIMIT:
            return self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, b"the file is over 1 GiB")
        name, upload = urlsplit(self.path).path.removeprefix("/"), self.rfile.read(length)

        def job() -> bytes:
            if name != "news":
                self.server.session.command(name, number, upload, query.get("file", ""))
            return self.server.session.news(seen, version)

        try:
            news = self.server.between_steps(job)
        except SnapshotError as error:
            return self._reply(HTTPStatus.CONFLICT, str(error).encode(errors="backslashreplace"))
        self._reply(HTTPStatus.OK, news, "application/octet-stream")

    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(self.path.partition("?")[2], keep_blank_values=True))

    def _admitted(self) -> bool:
        """The name stops DNS rebinding, the origin other sites, and the token other users.

        The port is not checked, so that an SSH tunnel may use another.
        """
        host = self.headers.get("Host", "")
        admitted = (
            host.partition(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(
                self._query().get("token", "").encode(), self.server.token.encode()
            )
        )
        if not admitted:
            self._reply(HTTPStatus.FORBIDDEN, b"open the link that `simsnap view --live` printed")
        return admitted

    def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("Content-Security-Policy", "frame-ancestors 'none'")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The page asks many times a second."""


def _is_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) <= _MOST_DIGITS
