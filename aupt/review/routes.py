"""The addresses that the page asks for, and how errors are reported to it."""

from asyncio import to_thread
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from aupt.errors import InputError
from aupt.progress import SILENT
from aupt.review import views
from aupt.review.changes import Change, ConflictError
from aupt.review.guard import Guard
from aupt.review.pictures import Pictures
from aupt.review.wav import Wav
from aupt.review.workspace import Workspace
from aupt.study.tables import write_tables
from aupt.video.file import VideoFile

_PAGE = Path(__file__).with_name("page")
# Not from mimetypes, which on Windows takes them from the registry.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_LARGEST_CHANGE = 1 << 24
_WORKSPACE = web.AppKey("workspace", Workspace)


def make_app(workspace: Workspace, guard: Guard) -> web.Application:
    """Build the application that serves the page, and a study's results and videos."""
    app = web.Application(middlewares=[_report_errors], client_max_size=_LARGEST_CHANGE)
    app[_WORKSPACE], video = workspace, "/{secret}/videos/{video}"
    guard.protect(app)
    files = [path for path in _PAGE.iterdir() if path.suffix in _TYPES]
    app.add_routes(
        [
            *(web.get(f"/{{secret}}/{path.name}", _file(path)) for path in files),
            web.get("/{secret}", _add_slash),
            web.get("/{secret}/", _file(_PAGE / "index.html")),
            web.get("/{secret}/study", _study),
            web.post("/{secret}/tables", _tables),
            web.get(video, _view(views.video)),
            web.get(f"{video}/progress", _view(views.progress)),
            web.get(f"{video}/model-events", _view(views.model_events)),
            web.get(f"{video}/curves", _curves),
            web.get(f"{video}/coding", _coding),
            web.post(f"{video}/changes", _changes),
            web.get(video + "/pictures/{face:[0-9]{1,9}}/{chunk:[0-9]{1,9}}", _pictures),
            web.get(f"{video}/sound.wav", _sound, allow_head=False),
        ]
    )
    return app


@web.middleware
async def _report_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The page drops a change after 400, 404 or 409, and sends it again after any other fault."""
    try:
        return await handler(request)
    except ValidationError as error:
        status, message = 400, error.errors()[0]["msg"]
    except InputError as error:
        status, message = 409 if isinstance(error, ConflictError) else 422, str(error)
    except OSError as error:
        status, message = 500, f"{error.filename}: {str(error.strerror).lower()}"
    return web.json_response({"error": message}, status=status)


def _file(path: Path) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return web.Response(
            body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8"
        )

    return send


async def _add_slash(request: web.Request) -> web.Response:
    raise web.HTTPSeeOther(f"{request.path}/")


def _video(request: web.Request) -> tuple[Workspace, str]:
    workspace, key = request.app[_WORKSPACE], request.match_info["video"]
    if key not in workspace:
        raise web.HTTPNotFound(text="this video is not in the study")
    return workspace, key


def _view(view: Callable[[Workspace, str], views.Json]) -> Handler:
    async def send(request: web.Request) -> web.Response:
        return web.json_response(await to_thread(view, *_video(request)))

    return send


async def _study(request: web.Request) -> web.Response:
    return web.json_response(await to_thread(views.study, request.app[_WORKSPACE]))


async def _tables(request: web.Request) -> web.Response:
    await to_thread(write_tables, request.app[_WORKSPACE].root, SILENT)
    return web.json_response({})


async def _curves(request: web.Request) -> web.Response:
    return web.Response(body=await to_thread(views.curves, *_video(request)))


async def _coding(request: web.Request) -> web.Response:
    known = request.query.get("known", "")
    return web.json_response(await to_thread(views.coding, *_video(request), known))


async def _changes(request: web.Request) -> web.Response:
    change = Change.model_validate_json(await request.read())
    return web.json_response(await to_thread(views.saved, *_video(request), change))


async def _media(request: web.Request) -> Pictures:
    workspace, key = _video(request)
    return await to_thread(workspace.pictures, key, request.query.get("prediction", ""))


async def _pictures(request: web.Request) -> web.Response:
    face, chunk = int(request.match_info["face"]), int(request.match_info["chunk"])
    return web.Response(body=await to_thread((await _media(request)).chunk, face, chunk))


async def _sound(request: web.Request) -> web.StreamResponse:
    source = (await _media(request)).video
    if not isinstance(source.video, VideoFile):
        raise web.HTTPNotFound(text="a folder of frames has no sound")
    wav, part = Wav(source.video, source.time_s), range(0)
    with suppress(ValueError):
        part = range(wav.size)[request.http_range]
    if not part:
        raise web.HTTPRequestRangeNotSatisfiable
    response = web.StreamResponse(headers={"Content-Type": "audio/wav", "Accept-Ranges": "bytes"})
    if "Range" in request.headers:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{wav.size}"
    response.content_length, blocks = len(part), wav.read(part.start, part.stop)
    # A player hangs up whenever it has enough, or seeks.
    with suppress(ConnectionError):
        await response.prepare(request)
        while block := await to_thread(next, blocks, b""):
            await response.write(block)
    return response
