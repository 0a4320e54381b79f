"""Refuses requests that lack a token."""

import hmac
from collections.abc import Callable

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send


def matches(given: bytes, token: bytes) -> bool:
    """Compare in constant time, so that timing does not give the token away."""
    return hmac.compare_digest(given, token)


def authenticated(app: ASGIApp, admits: Callable[[Scope], bool], refusal: Response) -> ASGIApp:
    """Middleware around a whole app, so that no new route is left open."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if admits(scope) else refusal)(scope, receive, send)

    return guard
