"""The application, and running it."""

from __future__ import annotations

import contextlib
import json
import logging
import re
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from pageshape import __version__
from pageshape.browsing.crawl import read_settings
from pageshape.core import urls
from pageshape.core.metrics import health_answer, metric, of_status
from pageshape.database import Database
from pageshape.errors import PageshapeError, UsageError
from pageshape.web import json_api, openapi, screens
from pageshape.web.guard import LOOPBACK, Guard
from pageshape.web.rendering import respond, status_of, with_database
from pageshape.web.shared import Options, Shared, shared

router = APIRouter()
log = logging.getLogger("pageshape")
# A thread gives up the interpreter at every SQL statement. Beside a busy one, it gets it back after this long.
_SWITCH_SECONDS = 0.0003
_SHUTDOWN_SECONDS = 5  # for requests that are still open


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> str:
    """Gauges in the Prometheus text format."""
    with shared(request).reading() as db:
        now, trends = db.status(), db.trends()
    levels = {trend.category: trend.level for trend in trends if trend.level is not None}
    about = "Distance from the reference; 1 raises an event."
    return of_status(now) + metric("drift_level", about, levels, "category")


@router.get(
    "/healthz",
    response_class=PlainTextResponse,
    responses={503: openapi.text_answer("What is wrong, a line each.")},
)
def healthz(request: Request, max_age: str | None = None) -> PlainTextResponse:
    """Status 503, with the reasons, if the crawler is dead or the data is stale."""
    with shared(request).reading() as db:
        status, text = health_answer(db.check(max_age=max_age))
    return PlainTextResponse(text, status)


def make_app(
    db: Database,
    token: str | None = None,
    read_only: bool = False,
    host: str = "127.0.0.1",
    *,
    public_url: str | None = None,
    allow_private: bool = False,
    config: Path | None = None,
) -> FastAPI:
    if public_url is not None and not re.fullmatch(r"https?://[^/?#@\s]+/?", public_url):
        raise UsageError(
            f"--public-url takes a scheme and a host, as in https://shapes.example.org, not {public_url!r}"
        )
    is_exposed = host not in LOOPBACK or (
        public_url is not None and urls.hostname(public_url) not in LOOPBACK
    )
    if token is not None and not token.strip():
        raise UsageError("the token is empty; give a secret, or leave out --token and unset PAGESHAPE_TOKEN")
    if is_exposed and not token:
        raise UsageError(
            f"serving on {public_url or host} needs a secret: pass --token, or set PAGESHAPE_TOKEN"
        )
    if token and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("a token must be ASCII without spaces, as it travels in HTTP headers")
    if config:
        read_settings(config)
    state = Shared(db.path, Options(read_only, allow_private or not is_exposed, config and config.resolve()))

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if not read_only:
            state.uploads.resume()
        yield
        await run_in_threadpool(state.close)

    # The stock documentation pages load their scripts from another host.
    app = FastAPI(title="pageshape", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.shared = state
    app.add_middleware(_with_priority, state=state)
    app.add_middleware(
        Guard,
        token=token,
        read_only=read_only,
        any_host=is_exposed,
        public_url=(public_url or "").rstrip("/"),
    )
    app.add_middleware(_head_as_get)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for part in (json_api.router, router):
        app.include_router(part, dependencies=[openapi.TOKEN], responses=openapi.REFUSALS)
    for part in screens.ROUTERS:
        app.include_router(part)
    for kind in (PageshapeError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    return app


def _head_as_get(app: ASGIApp) -> ASGIApp:
    """Uptime monitors ask with HEAD, which FastAPI's routes refuse. The server leaves out the body."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope, receive, send)

    return answer


def _with_priority(app: ASGIApp, state: Shared) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        with state.catching_up.giving_way() if scope["type"] == "http" else contextlib.nullcontext():
            await app(scope, receive, send)

    return answer


def _input(error: dict[str, Any]) -> dict[str, Any]:
    """What was refused, if JSON can say it."""
    try:
        given = jsonable_encoder({key: error[key] for key in ("input", "ctx") if key in error})
        json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return {}
    return dict(given)


def _explain(request: Request, error: Exception) -> Response:
    detail: Any
    if isinstance(error, RequestValidationError):
        status = 422
        detail = [{key: one[key] for key in ("type", "loc", "msg")} | _input(one) for one in error.errors()]
        message = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in detail)
    elif isinstance(error, HTTPException):
        status, detail, message = error.status_code, error.detail, error.detail
    else:
        status, message = status_of(error), str(error)
        detail = with_database(message, request.app.state.shared.path)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": detail}, status)
    return respond(request, "problem", status, message=message, form=getattr(request.state, "form", {}))


def run(
    db: Database,
    host: str,
    port: int,
    token: str | None,
    read_only: bool,
    announce: Callable[[str], None],
    public_url: str | None = None,
    **options: Any,
) -> None:
    """`announce` gets the server's address. The `options` are the rest of `make_app`'s."""
    app = make_app(db, token, read_only, host, public_url=public_url, **options)
    if not read_only and db.init():
        log.warning("there was no database at %s, so a new one was made", db.path)
    db.seeds()  # a missing or foreign database is refused before the port opens
    db.close()  # the application has connections of its own
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise PageshapeError(
            f"cannot listen on {host}:{port} ({error.strerror}); try another --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # no browser opens the first two
    home = public_url or f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
    if not read_only:
        threading.Thread(
            target=_prepare, args=[app.state.shared, home, bool(public_url)], daemon=True
        ).start()
    sys.setswitchinterval(_SWITCH_SECONDS)
    announce(f"{home.rstrip('/')}/")
    settings = uvicorn.Config(
        app, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    with listener, contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])


def _prepare(state: Shared, home: str, is_given: bool) -> None:
    """None of this needs to be done before the first request."""
    try:
        with state.reading() as db:
            db.browse.events.link_alerts_to(home, is_given)
        state.teacher.warm_up()
    except PageshapeError as error:
        log.warning("%s", error)
    state.catching_up.start()
