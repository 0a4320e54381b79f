"""The routes, and the token that guards them."""

import asyncio
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Scope

from ruleforge._watch.follower import reason
from ruleforge._watch.handle import Watched
from ruleforge.serve.bodies import Limits, Refusal
from ruleforge.serve.handlers import Answerer, encode, reply
from ruleforge.serve.openapi import document
from ruleforge.serve.state import MetricsSnapshot, Served
from ruleforge.web.hosts import Hosts, guarded
from ruleforge.web.tokens import authenticated, matches

_ROUTES = (
    "POST to /decide or /explain, with /rulesets/NAME before it if there are several, "
    "or GET /rulesets, /health, /metrics, /openapi.json or /docs"
)


class _AnyName(PathConvertor):
    regex = "(?s:.*)"  # A decision's name may hold a slash or a line break.


register_url_convertor("any_name", _AnyName())


def build(
    watched: Mapping[str, Watched], limits: Limits, token: bytes | None, hosts: Hosts | None
) -> FastAPI:
    """Build the app. Routes have no models: the engine checks records, and inputs can change."""
    files = {name: Served(name, handle) for name, handle in watched.items()}
    answerer = Answerer(files, limits)

    async def rulesets(_: Request) -> Response:
        return reply(encode({"rulesets": _states(files)}))

    async def health(request: Request) -> Response:
        details = {"rulesets": _states(files)} if _admits(token, request.headers) else {}
        return reply(encode({"status": "ok", **details}))

    async def metrics(_: Request) -> Response:
        text = await asyncio.to_thread(generate_latest, MetricsSnapshot(files.values()))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def openapi(_: Request) -> Response:
        versions = {name: file.current() for name, file in files.items()}
        return reply(encode(await asyncio.to_thread(document, versions, limits, bool(token))))

    async def docs(_: Request) -> Response:
        return get_swagger_ui_html(openapi_url="openapi.json", title="ruleforge")

    app = FastAPI(
        openapi_url=None, exception_handlers={Refusal: _refused, HTTPException: _no_route}
    )
    for path, answer in (("/decide", answerer.decide), ("/explain", answerer.explain)):
        for start in ("", "/rulesets/{ruleset}"):
            for end in ("", "/{decision:any_name}"):
                app.add_route(start + path + end, answer, ["POST"])
    for path in ("/", "/rulesets"):
        app.add_route(path, rulesets)
    app.add_route("/health", health)
    app.add_route("/metrics", metrics)
    app.add_route("/openapi.json", openapi)
    app.add_route("/docs", docs)
    if token:
        app.add_middleware(_authenticated, token=token)
    if hosts:
        app.add_middleware(guarded, hosts=hosts, advice="name it with --allow-host")
    return app


def _states(files: Mapping[str, Served]) -> dict[str, Any]:
    states: dict[str, dict[str, Any]] = {}
    for name, file in files.items():
        rules, error = file.watched.rules, file.watched.error
        why = error and reason(error)
        states[name] = {"hash": rules.content_hash, "decisions": rules.decisions, "error": why}
        for key, part in (("log", file.watched.log), ("shadow", file.watched.shadow)):
            if part:
                states[name][key] = part.to_dict()
    return states


async def _refused(_: Request, refusal: Refusal) -> Response:
    return reply(encode(refusal.fields), refusal.status)


async def _no_route(_: Request, error: HTTPException) -> Response:
    text = encode({"error": f"{error.detail.lower()}; {_ROUTES}"})
    return reply(text, error.status_code, error.headers)


def _admits(token: bytes | None, headers: Headers) -> bool:
    if token is None:
        return True
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    return scheme.lower() == b"bearer" and matches(given.strip(), token)


def _authenticated(app: ASGIApp, token: bytes) -> ASGIApp:
    """Bearer-token middleware. Health probes are exempt."""

    def admits(scope: Scope) -> bool:
        return scope["path"] == "/health" or _admits(token, Headers(scope=scope))

    text = encode({"error": "send the server's token as `Authorization: Bearer TOKEN`"})
    return authenticated(app, admits, reply(text, 401, {"WWW-Authenticate": "Bearer"}))
