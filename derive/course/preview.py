"""The output folder in a browser, on loopback only. Each page reloads itself, and shows what failed."""

import asyncio
import os
import socket
import threading
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from derive.course.cache import file_digest
from derive.course.plan import main_file
from derive.course.results import Report
from derive.errors import InputError, explained
from derive.files import digest
from derive.report.formats import html

LOOPBACK, USUAL_PORT = "127.0.0.1", 8000
POLL_SECONDS = 0.01
_NEVER_KEPT = {"Cache-Control": "no-store"}


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot use port {port}: {cause}", "Choose another with --port.") from None


class Preview:
    def __init__(self, out: Path, port: int | None) -> None:
        self.out, self.socket = out, _listening(port)
        self.address = f"http://{LOOPBACK}:{self.socket.getsockname()[1]}/"
        self.report, self.version = Report(), ""
        routes = [Route("/.version", self._versions), Route("/{path:path}", self._file)]
        # Another site's page must not read the keys by pointing its own name at this machine.
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
        app = Starlette(routes=routes, middleware=[hosts])
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self.socket],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join(2)
        self.socket.close()

    def show(self, report: Report) -> None:
        """The version changes, and so every page reloads, only if a page or a failure has changed."""
        files = [report.index, *(file for built in report.handouts for file in built.files)]
        pages = [file_digest(file) for file in files if file and file.suffix == ".html"]
        faults = [built.faults for built in report.handouts]
        self.report, self.version = report, digest(ascii((pages, faults)).encode())

    async def _versions(self, request: Request) -> Response:
        async def events() -> AsyncIterator[str]:
            sent = None
            while not self._server.should_exit:
                if sent != self.version:
                    yield f"retry: 500\ndata: {(sent := self.version)}\n\n"
                await asyncio.sleep(POLL_SECONDS)

        return StreamingResponse(events(), media_type="text/event-stream", headers=_NEVER_KEPT)

    async def _file(self, request: Request) -> Response:
        try:
            return self._response(request.path_params["path"])
        except Exception as error:
            # The server would print a traceback.
            return Response(str(explained(error)).encode(errors="replace"), 500, _NEVER_KEPT, "text/plain")

    def _response(self, name: str) -> Response:
        # The version is read first: a page that is newer than it only reloads once more.
        version, report = self.version, self.report
        if not name and (home := self._home()):
            return RedirectResponse(home, headers=_NEVER_KEPT)
        path, out = self.out / name, self.out.resolve()
        hidden = "\0" in name or Path(name).anchor or any(part.startswith(".") for part in Path(name).parts)
        found = not hidden and os.path.isfile(path) and path.resolve().is_relative_to(out)
        # What a failed problem left behind is stale, and so is everything if the build could not start.
        stale = not report.index or any(path in built.stale for built in report.handouts)
        if found and not stale and path.suffix != ".html":
            return FileResponse(path, headers=_NEVER_KEPT)
        faults = [str(fault) for built in report.handouts for fault in built.faults]
        page = path.read_text("utf-8", "replace") if found and not stale else ""
        extra = html.templates.render("preview.html", faults=faults, version=version, alone=not page)
        head, body, rest = page.partition("<body>")
        shown = head + body + extra + rest
        return HTMLResponse(shown.encode(errors="replace"), 200 if found else 404, _NEVER_KEPT)

    def _home(self) -> str:
        """The only handout, or else the index."""
        handouts, index = self.report.handouts, self.report.index
        if len(handouts) == 1 and not handouts[0].error:
            return quote(os.fsencode(main_file(f"/{handouts[0].name}", "html")))
        return f"/{index.name}" if index else ""
