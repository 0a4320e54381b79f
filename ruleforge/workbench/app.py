"""The routes: the page, its scripts, and a POST for each action or view. All need the token."""

import json
from importlib.util import find_spec
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ruleforge.web.hosts import Hosts, guarded
from ruleforge.web.tokens import authenticated, matches
from ruleforge.workbench.api import NAMES, Api
from ruleforge.workbench.session import Session

_HEADERS = {
    # Vue compiles the page's own templates, and CodeMirror writes its styles.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def libraries() -> Path:
    """Return the folder of NiceGUI, whose wheel has CodeMirror and Vue. None of its Python runs."""
    if (spec := find_spec("nicegui")) is None or spec.origin is None:
        raise ModuleNotFoundError(name="nicegui")
    return Path(spec.origin).parent


def build(session: Session, token: str) -> ASGIApp:
    """Return the app, all of which lies under /TOKEN/. A cookie would reach other ports too."""
    api, vendor = Api(session), libraries()

    async def call(request: Request) -> Response:
        if (name := request.path_params["name"]) not in NAMES:
            return PlainTextResponse("Not Found", 404)
        answer = await run_in_threadpool(api.answer, name, await request.json())
        return Response(json.dumps(answer), media_type="application/json")

    async def vue(_: Request) -> Response:
        return FileResponse(vendor / "static/vue.esm-browser.prod.js")

    def admits(scope: Scope) -> bool:
        return matches(scope["raw_path"].removeprefix(b"/").partition(b"/")[0], token.encode())

    routes = [
        Route("/api/{name}", call, methods=["POST"]),
        Route("/vue.js", vue),
        Mount("/codemirror", StaticFiles(directory=vendor / "elements/codemirror/dist")),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)])
    refusal = PlainTextResponse("Open the whole address that `ruleforge workbench` printed.", 403)
    advice = "open the address that was printed"
    return _with_headers(guarded(authenticated(app, admits, refusal), Hosts(), advice))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, add)

    return wrapped
