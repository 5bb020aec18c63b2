"""The viewer's web server. It listens on loopback, and never takes a path from the page."""

import mimetypes
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import uvicorn
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from planes.heart import in_words
from stic import files
from stic.errors import InputError
from stic.viewer import messages, pixels
from stic.viewer.access import Access, Guard
from stic.viewer.labelbook import Conflict
from stic.viewer.scene import Scene
from stic.viewer.workspace import Workspace

_STATIC = Path(__file__).parent / "static"


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 409 if isinstance(error, Conflict) else 400)
    if isinstance(error, OSError):
        if error.errno in files.NO_ROOM:
            return JSONResponse({"error": "The disk is full. Free some space, and save again."}, 507)
        return JSONResponse({"error": f"{error.strerror}. Check the folder, or start with --labels DIR."}, 507)
    return JSONResponse({"error": "The request is malformed."}, 400)


def _landmarks(scene: Scene, _: None) -> list[dict[str, Any]]:
    return [{"id": name, "name": in_words(name), "at": at.tolist()} for name, at in scene.layout.landmarks.items()]


def _planes(scene: Scene, moved: messages.Moved) -> dict[str, Any]:
    places = {name: np.array(point) for name, point in moved.landmarks.items()}
    planes = scene.result.planes_with(places, moved.landmark) if scene.result.planes_with else []
    return {plane.view: messages.plane_json(plane) for plane in planes}


def _routes(workspace: Workspace, access: Access) -> list[Route]:
    indices = {one.id: index for index, one in enumerate(workspace.listed)}

    def of_case(name: str, action: Callable[[int, Any], Any], sent: type[BaseModel] | None = None) -> Route:
        """`action` takes the volume's number and what was sent, and gives bytes or what JSON can hold."""

        def answer(index: int, body: bytes) -> Response:
            content = action(index, sent and sent.model_validate_json(body))
            return Response(content) if isinstance(content, bytes) else JSONResponse(content)

        async def handle(request: Request) -> Response:
            if request.path_params["id"] not in indices:
                return JSONResponse({"error": "This volume is no longer in the list."}, 404)
            return await run_in_threadpool(answer, indices[request.path_params["id"]], await request.body())

        return Route(f"/cases/{{id}}/{name}", handle, methods=["POST" if sent else "GET"])

    def of_volume(name: str, action: Callable[..., Any], sent: type[BaseModel]) -> Route:
        return of_case(name, lambda index, body: action(workspace.scene(index).volume, body), sent)

    def of_scene(name: str, action: Callable[..., Any], sent: type[BaseModel] | None = None) -> Route:
        return of_case(name, lambda index, body: action(workspace.scene(index), body), sent)

    def save(index: int, sent: messages.Save) -> dict[str, str]:
        return dict(zip(("revision", "warning"), workspace.save(index, sent.to_labels()), strict=True))

    def open_case(index: int, _: None) -> dict[str, Any]:
        access.remember()
        return messages.case_json(workspace.case(index))

    setup = {"blind": workspace.blind, "reader": workspace.reader, "key": access.key, "flow": pixels.flow_palette()}
    for_all = [
        Route("/setup", lambda _: JSONResponse(setup)),
        Route("/worklist", lambda _: JSONResponse([asdict(item) for item in workspace.items()])),
        Route("/name", lambda request: JSONResponse(workspace.view_name(request.query_params.get("typed", "")))),
        of_case("open", open_case),
        of_case("prepare", lambda index, _: workspace.prepare(index)),
        of_case("save", save, messages.Save),
        of_case("values", lambda _, sent: [one.drawing().values() for one in sent.drawings], messages.Drawings),
        of_volume("slices", pixels.slices, messages.Cuts),
        of_volume("m-mode", pixels.m_mode, messages.Line),
        of_volume("gif", pixels.gif, messages.Frames),
    ]
    from_the_model = [
        of_scene("landmarks", _landmarks),
        of_scene("planes", _planes, messages.Moved),
        of_scene("ends", lambda scene, _: scene.ends),
        of_scene(
            "outlines",
            lambda scene, sent: [pixels.outlines(scene, cut, sent.phase or 0) for cut in sent.cuts],
            messages.Cuts,
        ),
    ]
    return for_all if workspace.blind else for_all + from_the_model


def application(workspace: Workspace, access: Access) -> Starlette:
    """Every address starts with the token, the page's own files too."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and browsers then refuse it
    routes = [*_routes(workspace, access), Mount("/", StaticFiles(directory=_STATIC, html=True))]
    return Starlette(
        routes=[Mount(f"/{access.token}", routes=routes)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(Guard, access=access),
        ],
        exception_handlers={ValueError: _explain, OSError: _explain},
    )


def web_server(workspace: Workspace, access: Access) -> uvicorn.Server:
    app = application(workspace, access)
    return uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", log_level="error", access_log=False))


def serve(workspace: Workspace, port: int, browser: bool) -> None:
    access, stop = Access.open(workspace.identity, port), threading.Event()
    access.remember()
    print(access.address, flush=True)
    worker = threading.Thread(target=workspace.predict_the_rest, args=(stop,))
    worker.start()
    if browser:
        threading.Thread(target=webbrowser.open, args=(access.address,), daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            web_server(workspace, access).run([access.listener])
    finally:
        stop.set()
        worker.join()
