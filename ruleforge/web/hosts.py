"""Refuses requests for other hosts and from other sites, which stops DNS rebinding."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ruleforge.errors import UsageError
from ruleforge.language.spelling import shorten, spell_value

# A host or an origin. The group is the name or address.
_HOST = re.compile(r"(?:https?://)?(\[[\da-f:.]+\]|[\w.-]+)(?::\d+)?/?", re.ASCII)


@dataclass(frozen=True)
class Hosts:
    """The names that are allowed beside localhost and the loopback addresses, at any port."""

    names: frozenset[str] = frozenset()
    # Beyond loopback, probes and scrapers come by an address that is not known in advance.
    any_address: bool = False

    def allows(self, header: str, value: str) -> bool:
        name = _name(value)
        if name == "localhost" or name in self.names:
            return True
        try:
            return ip_address(name).is_loopback or (self.any_address and header == "Host")
        except ValueError:
            return False


def named(values: Iterable[str]) -> frozenset[str]:
    """The host in each value of `--allow-host`."""
    names = {_name(value): value for value in values}
    if "" in names:
        given = spell_value(names[""])
        raise UsageError(f"--allow-host takes one name, such as rules.example.com, not {given}")
    return frozenset(names)


def _name(value: str) -> str:
    """Return the host without scheme, port or brackets, or "" if the value is malformed."""
    match = _HOST.fullmatch(value.lower())
    return match[1].strip("[]").removesuffix(".") if match else ""


def guarded(app: ASGIApp, hosts: Hosts, advice: str) -> ASGIApp:
    """Middleware that checks Host and Origin. Starlette's TrustedHostMiddleware skips Origin."""
    allows, checked = lru_cache(64)(hosts.allows), {b"host": "Host", b"origin": "Origin"}

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        for key, raw in scope["headers"]:
            if (header := checked.get(key)) and not allows(header, value := raw.decode("latin-1")):
                given = shorten(spell_value(value))
                error = f"the {header} {given} is not allowed; {advice}"
                return await JSONResponse({"error": error}, 403)(scope, receive, send)
        return await app(scope, receive, send)

    return guard
