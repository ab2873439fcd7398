"""Letting in only the user's own browser, since the page shows people's faces.

Other users of the machine can reach the loopback address, and so can any web site that the user
visits. The secret is the first part of every path. It is not a cookie, as a browser would send
that to every other port of the machine too.
"""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

# Any port will do, as the near end of an SSH tunnel can have its own.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self';"
    " media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses every request that lacks the secret, or comes by another host name or origin.

    Attributes:
        secret: The first part of every path.
        ticket: Leads to the secret, once. A browser is started with this instead, since other
            users can see a program's arguments.
    """

    def __init__(self) -> None:
        self.secret, self.ticket = secrets.token_hex(16), secrets.token_hex(16)

    def protect(self, app: web.Application) -> None:
        """Put the guard before all of an application's routes."""
        app.middlewares.insert(0, self._check)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _LOOPBACK.fullmatch(host := request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="aupt review answers only as 127.0.0.1 or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="aupt review answers only its own page.")
        given = request.path.lstrip("/").partition("/")[0].encode(errors="replace")
        if secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = secrets.token_hex(16)
            raise web.HTTPSeeOther(f"/{self.secret}/")
        if not secrets.compare_digest(given, self.secret.encode()):
            raise web.HTTPForbidden(text="Open the whole link that aupt review printed.")
        return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
