"""Who may use the viewer: only a page with the token that its address starts with.

A run's token is the HMAC of a fresh salt under a key. A page is given the key, and the next run on the same data takes
it up again, so the page can work out the new token from the public salt without ever sending the key.
"""

import hashlib
import hmac
import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from typer import get_app_dir

from stic import files
from stic.errors import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_MOST_BODY, _MOST_FRAMES_BODY = 1 << 20, 128 << 20
_REMEMBERED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Access:
    listener: socket.socket
    key: str
    note: Path
    salt: str = field(default_factory=secrets.token_hex)

    @classmethod
    def open(cls, work: str, port: int) -> Self:
        """Listen on loopback. With no `port`, that of the last run at this `work` is tried first."""
        note = Path(get_app_dir("stic-planes"), "viewer", f"{hashlib.sha256(os.fsencode(work)).hexdigest()[:16]}.json")
        key, last_port = secrets.token_hex(), 0
        with suppress(OSError, ValueError):
            if time.time() - note.stat().st_mtime < _REMEMBERED_SECONDS:
                key, last_port = json.loads(note.read_bytes())
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)  # so asyncio disables Nagle
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        for candidate in [port] if port else [last_port, 0]:
            with suppress(OSError):
                listener.bind(("127.0.0.1", candidate))
                listener.listen()
                return cls(listener, key, note)
        raise InputError(f"port {port} is not free. Choose another, or leave out --port.")

    def remember(self) -> None:
        """Where the home folder cannot be written, a page does not outlast its server."""
        with suppress(OSError), files.replacing(self.note, private=True) as draft:
            draft.write_text(json.dumps([self.key, self.port]))

    @property
    def port(self) -> int:
        return self.listener.getsockname()[1]

    @property
    def token(self) -> str:
        return hmac.new(self.key.encode(), self.salt.encode(), "sha256").hexdigest()[:32]

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.token}/"


class Guard:
    """Lets through only small requests under the token, and marks every answer as private."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._token, self._salt = app, access.token.encode(), access.salt

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._own_answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_privately)

    def _own_answer(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/salt":
            return Response(self._salt)
        if not secrets.compare_digest(path.removeprefix("/").partition("/")[0].encode(), self._token):
            return Response("Open the address that `stic view` printed.", 403)
        most = _MOST_FRAMES_BODY if path.endswith("/gif") else _MOST_BODY
        if int(request.headers.get("content-length", "0")) > most or "transfer-encoding" in request.headers:
            return Response(status_code=413)
        return None
