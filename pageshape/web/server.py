"""The application, and running it."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from pageshape import __version__
from pageshape.api.database import Database
from pageshape.errors import NotFoundError, PageshapeError, UsageError
from pageshape.web import json_api, metrics, screens
from pageshape.web.guard import LOOPBACK, Guard
from pageshape.web.rendering import respond
from pageshape.web.sharing import Shared


def make_app(
    db: Database, token: str | None = None, read_only: bool = False, host: str = "127.0.0.1"
) -> FastAPI:
    if host not in LOOPBACK and not token:
        raise UsageError(f"serving on {host} needs a secret: pass --token, or set PAGESHAPE_TOKEN")
    # The stock documentation pages load their scripts from another host.
    app = FastAPI(title="pageshape", version=__version__, docs_url=None, redoc_url=None)
    app.state.shared, app.state.read_only = Shared(db), read_only
    app.middleware("http")(Guard(token, read_only, host not in LOOPBACK))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for module in (json_api, metrics, screens):
        app.include_router(module.router)

    @app.exception_handler(PageshapeError)
    def explain(request: Request, error: PageshapeError) -> Response:
        status = 404 if isinstance(error, NotFoundError) else 400
        if request.url.path.startswith("/api/"):
            return JSONResponse({"detail": str(error)}, status)
        return respond(request, "problem", status, message=str(error))

    return app


def run(
    db: Database,
    host: str,
    port: int,
    token: str | None,
    read_only: bool,
    announce: Callable[[str], None],
) -> None:
    app = make_app(db, token, read_only, host)
    if not read_only:
        db.init()
    db.seeds()  # a missing or foreign database is refused before the port opens
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise PageshapeError(
            f"cannot listen on {host}:{port} ({error.strerror}); try another --port"
        ) from None
    announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
    with listener, contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run(
            [listener]
        )
