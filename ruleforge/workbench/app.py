"""The routes: the page, its scripts, and a POST for each action or view. All need the token."""

import json
from collections.abc import Callable
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.web.hosts import Hosts, guarded
from ruleforge.web.tokens import authenticated, matches
from ruleforge.workbench import views
from ruleforge.workbench.session import Session
from ruleforge.workbench.version import Json

# The methods of a session that rest on the text, which must be the one that the tab has seen.
_EDITS = ("type", "lock", "delete", "move", "set_points", "move_threshold", "keep_test", "save")
_EDITS += ("accept", "recount")
_ACTIONS = (*_EDITS, "undo", "redo", "reload", "choose", "open_rules", "open_data")
_ACTIONS += ("learn", "pick", "suggest", "decline", "cancel")
_VIEWS: dict[str, Callable[..., Json]] = {
    name: getattr(views, name)
    for name in "files columns distribution rows form explain effect changes download".split()
}
_HEADERS = {
    # Vue compiles the page's own templates, and CodeMirror writes its styles.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Api:
    """Answers requests from any thread. A user's mistake is an answer with `error`."""

    def __init__(self, session: Session) -> None:
        self.session, self._lock = session, Lock()

    def answer(self, name: str, given: Json) -> Json:
        session = self.session
        try:
            if name == "pulse":
                return self._pulse()
            if name == "findings":
                with self._lock:
                    version, stop = session.version, session.superseded
                return version.findings(stop)
            with self._lock:
                return _VIEWS[name](session, **given) if name in _VIEWS else self._act(name, given)
        except (RuleforgeError, OSError) as error:
            return {"error": session.folder.short(str(error))}

    def _pulse(self) -> Json:
        if self._lock.acquire(blocking=False):  # Progress must show even while rows are read.
            try:
                self.session.follow_disk()
            finally:
                self._lock.release()
        return views.jobs(self.session)

    def _act(self, name: str, given: Json) -> Json:
        """Do it, and return the state. `clash` says that another tab changed the text first."""
        session, outcome = self.session, dict[str, object]()
        seen = given.pop("seen", None)
        if name in _EDITS and seen != self._fingerprint():
            outcome["clash"] = True
        elif name in _ACTIONS:
            try:
                getattr(session, name)(**given)
            except (RuleforgeError, OSError) as error:
                outcome["error"] = session.folder.short(str(error))
            session.changed()
        jobs = views.jobs(session)  # First, so that the state is no older than a finished job.
        return outcome | {"jobs": jobs, "state": views.state(session), "seen": self._fingerprint()}

    def _fingerprint(self) -> str:
        if not self.session.is_open:
            return ""
        document = self.session.document
        return sha256(f"{document.path!r}{document.text}".encode()).hexdigest()


def libraries() -> Path:
    """Return the folder of NiceGUI, whose wheel has CodeMirror and Vue. None of its Python runs."""
    if (spec := find_spec("nicegui")) is None or spec.origin is None:
        raise ModuleNotFoundError(name="nicegui")
    return Path(spec.origin).parent


def build(session: Session, token: str) -> ASGIApp:
    """Return the app, all of which lies under /TOKEN/. A cookie would reach other ports too."""
    api, vendor = Api(session), libraries()

    async def call(request: Request) -> Response:
        if (name := request.path_params["name"]) not in (
            *_ACTIONS,
            *_VIEWS,
            "state",
            "pulse",
            "findings",
        ):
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
