"""Serving the review page on the loopback address."""

import errno
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread

from aiohttp import web

from aupt.errors import UsageError
from aupt.formats.atomic import check_writable
from aupt.review.guard import Guard
from aupt.review.routes import make_app
from aupt.review.workspace import Workspace, digest

_LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 30_000)
"""Below those that systems hand out by themselves, and above those that browsers refuse."""
_SHUTDOWN_S = 0.5


def serve(
    root: Path,
    announce: Callable[[str], None],
    port: int | None = None,
    browser: bool = True,
    videos: Path | None = None,
) -> None:
    """Serve the page for a folder of results, until Ctrl-C.

    Args:
        root: The results of ``predict`` or ``segment``.
        announce: Is called with the page's link, as soon as that can be opened.
        port: By default the folder's own, or any free one if that is taken.
        browser: Whether to open the link in the user's browser.
        videos: A folder in which to look for videos that have moved.

    Raises:
        InputError: If the folder has no results.
        UsageError: If the port is taken.
        OSError: If the folder cannot be written.
    """
    guard, workspace = Guard(), Workspace(root, videos)
    check_writable(root)
    with _listen(root, port) as listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        announce(f"{address}/{guard.secret}/")
        Thread(target=workspace.read_first, daemon=True).start()
        if browser:
            # Some browsers return only when they are closed.
            Thread(target=webbrowser.open, args=[f"{address}/{guard.ticket}"], daemon=True).start()
        app = make_app(workspace, guard)
        web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=_SHUTDOWN_S)


def _listen(root: Path, port: int | None) -> socket.socket:
    if port is None:
        # A browser keeps unsaved changes by port, so a folder should get the same one each time.
        own = _PORTS[int(digest(str(root.resolve())), 16) % len(_PORTS)]
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, own))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "may not be used"
        raise UsageError(f"port {port} {why}; choose another, or leave out --port") from None
