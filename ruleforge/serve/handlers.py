"""Answers the requests to decide and to explain, so that a long one does not hold up the rest."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from ruleforge.engine.outcome import Outcome
from ruleforge.errors import UsageError
from ruleforge.language.spelling import listing, shorten, spell_name, suggest
from ruleforge.serve import bodies
from ruleforge.serve.bodies import Limits, Refusal
from ruleforge.serve.explainers import Explainers
from ruleforge.serve.state import Served, Version

HASH_HEADER = "Ruleset-Hash"
# By route, the query parameters beside `decision`, each with its values. The first is the default.
OPTIONS = {
    "decide": {"errors": ("raise", "record")},
    "explain": {"counterfactual": ("true", "false")},
}
# How many seconds a batch may run before other requests get a turn.
_TURN = 0.001

# It writes ASCII, so that half a surrogate pair goes back as the escape that it came as.
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def reply(text: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(text, status, headers, "application/json")


@dataclass(frozen=True)
class _Question:
    request: Request
    file: Served
    version: Version
    decision: str | None
    options: Mapping[str, str]
    body: Any


class Answerer:
    def __init__(self, files: Mapping[str, Served], limits: Limits) -> None:
        self._files, self._limits = files, limits
        self._explainers = Explainers()

    async def decide(self, request: Request) -> Response:
        return await self._answer(request, "decide", _decide)

    async def explain(self, request: Request) -> Response:
        return await self._answer(request, "explain", self._explain)

    async def _answer(
        self, request: Request, route: str, work: Callable[[_Question], Awaitable[str]]
    ) -> Response:
        file = self._file(request.path_params.get("ruleset"), route)
        version = file.current()
        try:
            options = _options(request, route) if request.scope["query_string"] else {}
            decision = request.path_params.get("decision") or options.get("decision")
            _check_decision(version, decision)
            announced = int(request.headers.get("content-length", 0))
            data = await bodies.read(request.stream(), announced, self._limits)
            body = bodies.parse(data, self._limits)
            status, text = (
                200,
                await work(_Question(request, file, version, decision, options, body)),
            )
        except Refusal as refusal:
            status, text = refusal.status, encode(version.stamp | refusal.fields)
        except ClientDisconnect:
            status, text = 499, ""  # Nobody gets it, so it is counted as proxies count it.
        except asyncio.CancelledError:  # uvicorn would print a traceback and give a 500.
            status, text = 503, encode(version.stamp | {"error": "the server is stopping"})
        file.statuses[status] += 1
        return reply(text, status, {HASH_HEADER: version.stamp["hash"]})

    def _file(self, name: str | None, route: str) -> Served:
        if name is None and len(self._files) == 1:
            return next(iter(self._files.values()))
        if name is None:
            names = listing(list(self._files), "or")
            raise Refusal(
                404, f"there are several rulesets; use /rulesets/NAME/{route} with {names}"
            )
        if name not in self._files:
            hint = suggest(name, list(self._files))
            raise Refusal(404, f"there is no ruleset named {shorten(spell_name(name))}; {hint}")
        return self._files[name]

    async def _explain(self, asked: _Question) -> str:
        if type(asked.body) is list:
            raise Refusal(422, "explain takes one record, not a list", field=None)
        search = asked.options.get("counterfactual") != "false"

        def explained() -> str:
            found = asked.version.explain(asked.body, asked.decision, search)
            return encode(asked.version.stamp | found)

        kind = asked.file.name, search
        text = await self._explainers.run(kind, explained, asked.request.is_disconnected)
        if text is None:
            raise ClientDisconnect
        return text


def _options(request: Request, route: str) -> dict[str, str]:
    options, known = dict(request.query_params), OPTIONS[route]
    for name, value in options.items():
        if name not in known and name != "decision":
            hint = suggest(name, ["decision", *known])
            raise Refusal(400, f"there is no parameter named {shorten(spell_name(name))}; {hint}")
        if name in known and value not in known[name]:
            raise Refusal(400, f"{name} must be {listing(known[name], 'or')}")
    return options


def _check_decision(version: Version, decision: str | None) -> None:
    try:
        version.rules._targets(decision)
    except UsageError as error:
        raise Refusal(404, str(error)) from None


async def _decide(asked: _Question) -> str:
    if type(asked.body) is list:
        return await _decide_many(asked)
    outcomes = asked.version.decide(asked.body, asked.decision)
    asked.file.note(asked.version, asked.body, outcomes)
    return encode(asked.version.stamp | _result(outcomes, asked.decision))


async def _decide_many(asked: _Question) -> str:
    """Decide a batch in time slices on the event loop, which delays others less than a thread."""
    decided, results, turns = [], [], _Turns()
    for index, record in enumerate(asked.body):
        try:
            outcomes = asked.version.decide(record, asked.decision)
            decided.append((record, outcomes))
            results.append(encode(_result(outcomes, asked.decision)))
        except Refusal as refusal:
            refusal.fields["index"] = index
            if asked.options.get("errors") != "record":
                raise
            results.append(encode(refusal.fields))
        await turns.share()
    for record, outcomes in decided:  # Only now, since a batch that is refused decides nothing.
        asked.file.note(asked.version, record, outcomes)
        await turns.share()
    return f'{encode(asked.version.stamp)[:-1]},"results":[{",".join(results)}]}}'


class _Turns:
    def __init__(self) -> None:
        self._end = time.perf_counter() + _TURN

    async def share(self) -> None:
        if time.perf_counter() > self._end:
            await asyncio.sleep(0)
            self._end = time.perf_counter() + _TURN


def _result(outcomes: dict[str, Outcome], decision: str | None) -> dict[str, Any]:
    if decision is None:
        return {"decisions": {name: outcome.to_dict() for name, outcome in outcomes.items()}}
    return outcomes[decision].to_dict()
