"""What every request passes: the token or the host name, signing in and out, and refusals."""

import sqlite3
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from edgeasc.errors import EdgeascError
from edgeasc.sinks.web.access import SESSION_SECONDS, Lock, from_this_site, names_this_machine
from edgeasc.sinks.web.sources import NotFound

STATIC = Path(__file__).with_name("static")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """A page that can change things may not be framed, or another site could steer a click."""

    def __init__(self, lock: Lock | None, *, writable: bool) -> None:
        self._lock = lock
        self._policy = _POLICY + ("; frame-ancestors 'self'" if writable else "")

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._admit], client_max_size=16_384)
        app.on_response_prepare.append(self._add_headers)
        app.add_routes([web.post("/", self._sign_in), web.post("/sign-out", self._sign_out)])
        return app

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._lock is None:
            if not names_this_machine(request.headers.get("Host", "")):
                return refusal(403, "without a token, the address must be localhost or 127.0.0.1")
        elif not self._lock.admits(request.headers, request.cookies):
            if request.path in ("/", "/sign-out"):
                if request.method != "POST":
                    return _sign_in_page()
            elif not isinstance(request.match_info.route.resource, web.StaticResource):
                return refusal(401, "send the header 'Authorization: Bearer TOKEN'")
        # Whoever signs in has the token, whichever page they come from.
        if request.method == "POST" and request.path != "/" and not from_this_site(request.headers):
            return refusal(403, "a page of another site may not change anything here")
        try:
            return await handler(request)
        except EdgeascError as error:
            return refusal(404 if isinstance(error, NotFound) else 400, str(error))
        except sqlite3.Error as error:
            return refusal(503, f"cannot read the history ({error})")

    async def _sign_in(self, request: web.Request) -> web.Response:
        response = web.Response(status=303, headers={"Location": f".{request.rel_url}"})
        if (lock := self._lock) is not None:
            token = (await request.post()).get("token")
            if not isinstance(token, str) or not lock.accepts(token):
                return _sign_in_page(refused=True)
            response.set_cookie(
                lock.cookie_name,
                lock.begin_session(),
                max_age=SESSION_SECONDS,
                httponly=True,
                samesite="Lax",
            )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = web.Response(status=303, headers={"Location": "./"})
        if (lock := self._lock) is not None:
            lock.end_session(request.cookies)
            response.del_cookie(lock.cookie_name)
        return response

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update({**_HEADERS, "Content-Security-Policy": self._policy})
        if response.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"


def refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def _sign_in_page(*, refused: bool = False) -> web.Response:
    page = (STATIC / "sign-in.html").read_text("utf-8")
    text = page.replace(" hidden", "") if refused else page
    return web.Response(status=401, text=text, content_type="text/html")
