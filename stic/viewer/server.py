"""The viewer's web server. It listens on loopback, and names volumes by number, never by path."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import uvicorn
from pydantic import BaseModel, ConfigDict, Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from planes.geometry import NotFound, Plane, view_name
from stic.errors import InputError
from stic.io.markups import Mark, Status
from stic.viewer.labelbook import Conflict
from stic.viewer.workspace import Workspace
from stic.workflows import pictures

_STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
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
        view = view_name(self.view)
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
    images = pictures.annotated(*pictures.cine_of(shown, sent.plane.plane()), sent.view, 600)
    content = pictures.gif(images, volume.frame_time_ms) if sent.format == "gif" else pictures.png(images[0])
    name = f"{workspace.export_name(index, sent.view)}.{sent.format}"
    return Response(content, media_type=f"image/{sent.format}", headers={"X-File-Name": name})


def application(workspace: Workspace, token: str) -> Starlette:
    """Every address starts with the token, the page's own files too."""

    def endpoint(answer: Callable[[dict[str, Any], bytes], Response]) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            place, length = request.path_params, request.headers.get("content-length", "0")
            if not secrets.compare_digest(place.get("token", "").encode(), token.encode()):
                return Response("Open the address that `stic view` printed.", 403)
            if place.get("index", 0) >= len(workspace.entries) or place.get("name", "index.html") not in _STATIC:
                return Response(status_code=404)
            if int(length) > _MOST_BODY or "transfer-encoding" in request.headers:
                return Response(status_code=413)
            try:
                response = await run_in_threadpool(answer, place, await request.body())
            except InputError as error:
                response = JSONResponse({"error": str(error)}, 409 if isinstance(error, Conflict) else 400)
            except ValueError:
                response = JSONResponse({"error": "The request is malformed."}, 400)
            except OSError as error:
                response = JSONResponse(
                    {"error": f"{error.strerror}. Check the folder, or start with --labels DIR."}, 507
                )
            response.headers.update(_HEADERS)
            return response

        return handle

    def static(place: dict[str, Any], _: bytes) -> Response:
        path = _STATIC[place.get("name", "index.html")]
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    def post(name: str, action: Callable[[Workspace, int, bytes], Response]) -> Route:
        handler = endpoint(lambda place, body: action(workspace, place["index"], body))
        return Route(f"/{{token}}/cases/{{index:int}}/{name}", handler, methods=["POST"])

    routes = [
        Route("/", endpoint(static)),
        Route("/{token}/", endpoint(static)),
        Route("/{token}/worklist", endpoint(lambda *_: JSONResponse(workspace.worklist()))),
        Route("/{token}/cases/{index:int}", endpoint(lambda place, _: JSONResponse(workspace.case(place["index"])))),
        post("slices", _slices),
        post("save", _save),
        post("export", _export),
        Route("/{token}/{name}", endpoint(static)),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])]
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
