"""The viewer's web server. It listens on loopback, and names volumes by number, never by path."""

import mimetypes
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import uvicorn
from pydantic import BaseModel, ConfigDict, Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from planes.geometry import NotFound, Plane
from stic.errors import InputError
from stic.io.markups import Mark, Status
from stic.render import pictures
from stic.viewer.labelbook import Conflict
from stic.viewer.workspace import Workspace

_STATIC = Path(__file__).parent / "static"
_EXPORT_PIXELS = 600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_MOST_BODY, _MOST_PIXELS = 1 << 20, 40_000_000
Vector = Annotated[list[Annotated[float, Field(gt=-1e6, lt=1e6)]], Field(min_length=3, max_length=3)]


class _Geometry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    center_mm: Vector
    normal: Vector
    x_axis: Vector
    size_mm: float = Field(gt=1, lt=1000)

    def plane(self, view: str = "", confidence: float | None = None) -> Plane:
        return Plane(self.center_mm, self.normal, self.x_axis, view, confidence, self.size_mm)


class _Cut(_Geometry):
    pixels: int = Field(ge=2, le=768)
    phase: int | None = Field(None, ge=0)  # None: every phase


class _Cuts(BaseModel):
    cuts: list[_Cut] = Field(max_length=16)


class _View(BaseModel):
    view: str = Field(pattern=r"^\s*\S.{0,39}$")
    status: Status
    confidence: float | None = Field(None, ge=0, le=1)
    plane: _Geometry | None = None

    def mark(self) -> Mark:
        view = self.view.strip().upper()
        if self.status == "absent" or self.plane is None:
            return Mark(NotFound(view, "marked absent"), "absent" if self.status == "absent" else "predicted")
        return Mark(self.plane.plane(view, self.confidence if self.status == "accepted" else None), self.status)


class _Save(BaseModel):
    views: list[_View] = Field(max_length=32)
    diagnosis: str = Field(max_length=500)
    revision: str


class _Export(_View):
    format: Literal["png", "gif"]
    phase: int = Field(ge=0)


def _slices(workspace: Workspace, index: int, body: bytes) -> Response:
    """The cuts' uint8 (time, row, column) pixels, one after another."""
    volume, cuts = workspace.volume(index), _Cuts.model_validate_json(body).cuts
    if sum(cut.pixels**2 * (volume.frames if cut.phase is None else 1) for cut in cuts) > _MOST_PIXELS:
        raise InputError("Too many pixels were asked for at once.")
    parts = []
    for cut in cuts:
        shown = volume if cut.phase is None else volume.phase(cut.phase % volume.frames)
        parts.append(
            np.rint(shown.reslice(cut.plane(), cut.pixels, cut.size_mm / cut.pixels)).astype(np.uint8).tobytes()
        )
    return Response(b"".join(parts), media_type="application/octet-stream")


def _save(workspace: Workspace, index: int, body: bytes) -> Response:
    sent = _Save.model_validate_json(body)
    marks = [view.mark() for view in sent.views]
    return JSONResponse({"revision": workspace.save(index, marks, sent.diagnosis.strip(), sent.revision)})


def _export(workspace: Workspace, index: int, body: bytes) -> Response:
    sent, volume = _Export.model_validate_json(body), workspace.volume(index)
    if sent.plane is None:
        raise InputError("This view has no plane to export.")
    shown = volume if sent.format == "gif" else volume.phase(sent.phase % volume.frames)
    images = pictures.Cine.of(shown, sent.plane.plane(), sent.view, _EXPORT_PIXELS).images
    content = pictures.gif(images, volume.frame_time_ms) if sent.format == "gif" else pictures.png(images[0])
    name = f"{workspace.export_name(index, sent.view)}.{sent.format}"
    return Response(content, media_type=f"image/{sent.format}", headers={"X-File-Name": name})


class _Guard:
    """Lets through only small requests under the token, and marks every answer as private."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_privately)

    def _refusal(self, request: Request) -> Response | None:
        first_part = request.scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(first_part.encode(), self._token):
            return Response("Open the address that `stic view` printed.", 403)
        if int(request.headers.get("content-length", "0")) > _MOST_BODY or "transfer-encoding" in request.headers:
            return Response(status_code=413)
        return None


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 409 if isinstance(error, Conflict) else 400)
    if isinstance(error, OSError):
        return JSONResponse({"error": f"{error.strerror}. Check the folder, or start with --labels DIR."}, 507)
    return JSONResponse({"error": "The request is malformed."}, 400)


def application(workspace: Workspace, token: str) -> Starlette:
    """Every address starts with the token, the page's own files too."""

    def of_case(name: str, method: str, action: Callable[[Workspace, int, bytes], Response]) -> Route:
        async def handle(request: Request) -> Response:
            index = request.path_params["index"]
            if index >= len(workspace.entries):
                return Response(status_code=404)
            return await run_in_threadpool(action, workspace, index, await request.body())

        return Route(f"/cases/{{index:int}}{name}", handle, methods=[method])

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and browsers then refuse it
    routes = [
        Route("/worklist", lambda _: JSONResponse(asdict(workspace.worklist()))),
        Route("/name", lambda request: JSONResponse(workspace.view_name(request.query_params.get("typed", "")))),
        of_case("", "GET", lambda workspace, index, _: JSONResponse(workspace.case(index).to_json())),
        of_case("/slices", "POST", _slices),
        of_case("/save", "POST", _save),
        of_case("/export", "POST", _export),
        Mount("/", StaticFiles(directory=_STATIC, html=True)),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(_Guard, token=token),
        ],
        exception_handlers={ValueError: _explain, OSError: _explain},
    )


def serve(workspace: Workspace, port: int, browser: bool) -> None:
    token, stop = secrets.token_urlsafe(24), threading.Event()
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)  # so that asyncio disables Nagle
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
    try:
        listener.bind(("127.0.0.1", port))
    except OSError:
        raise InputError(f"port {port} is not free. Choose another, or leave out --port.") from None
    listener.listen()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
    print(address, flush=True)
    worker = threading.Thread(target=workspace.predict_the_rest, args=(stop,))
    worker.start()
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    try:
        uvicorn.Server(uvicorn.Config(application(workspace, token), log_level="error", access_log=False)).run(
            [listener]
        )
    except KeyboardInterrupt:
        pass
    finally:
        stop.set()
        worker.join()
