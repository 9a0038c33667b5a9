"""Who may ask: checks of Host, Origin and token, and headers that keep crawled text inert."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pageshape.web.rendering import environment

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ONLY_ASKING = ("/alike", "/api/similar")  # a POST there carries a screenshot, and changes nothing
_FOR_ANYONE = "/static/style.css"  # the screen that asks for the token uses it
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:;"
    " connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Guard:
    """An ASGI middleware."""

    app: ASGIApp
    token: str | None
    read_only: bool
    any_host: bool  # reachable beyond loopback, where the token stands in for the Host check
    public_url: str  # of a proxy in front of it, or empty

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self.any_host and name.lower() not in LOOPBACK:
            return PlainTextResponse("This server answers only to localhost.", 400)
        reads = request.method in ("GET", "HEAD")
        foreign = origin is not None and origin.partition("://")[2] != host and origin != self.public_url
        if foreign or (
            not reads and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        ):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if (
            self.token
            and request.scope["path"] != _FOR_ANYONE
            and (refusal := self._token_refusal(request, reads))
        ):
            return refusal
        if self.read_only and not reads and request.scope["path"] not in _ONLY_ASKING:
            return PlainTextResponse("This server is read-only.", 403)
        return None

    def _token_refusal(self, request: Request, reads: bool) -> Response | None:
        typed = request.query_params.get("token", "") if reads else ""
        # A token has no spaces, so any in an address were typed as "+".
        if self._is_token(typed.replace(" ", "+")) or self._is_token(typed.strip()):
            return self._remember(request)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        bearer = secret.strip() if scheme.lower() == "bearer" else ""
        kept = unquote(request.cookies.get(_cookie_name(request), ""))
        if self._is_token(bearer) or self._is_token(kept):
            return None
        if typed or bearer:
            problem = "That token is wrong."
        else:
            problem = "The server's token has changed." if kept else "This server needs its token."
        headers = {"WWW-Authenticate": "Bearer"}
        if reads and "text/html" in request.headers.get("accept", ""):
            others = {name: value for name, value in request.query_params.items() if name != "token"}
            html = environment.get_template("token.html").render(problem=problem, others=others)
            return HTMLResponse(html, 401, headers)
        hint = "Add ?token=… to the address, or send `Authorization: Bearer …`."
        return PlainTextResponse(f"{problem} {hint}", 401, headers)

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), (self.token or "").encode())

    def _remember(self, request: Request) -> Response:
        """Move the token from the address, which gets shared, into a cookie."""
        rest = request.url.remove_query_params("token")
        path = f"/{rest.path.lstrip('/')}"
        response = RedirectResponse(f"{path}?{rest.query}" if rest.query else path, 303)
        is_tls = self.public_url == f"https://{request.headers.get('host')}" or (
            self.public_url.startswith("https:") and request.headers.get("x-forwarded-proto") == "https"
        )
        token = quote(self.token or "", safe="")
        response.set_cookie(_cookie_name(request), token, secure=is_tls, httponly=True, samesite="lax")
        return response


def _cookie_name(request: Request) -> str:
    """A browser shares its cookies among a host's ports, so each server names its own."""
    return f"pageshape_token_{(request.scope.get('server') or ('', 0))[1]}"
