"""Listens on a port, and runs the app until a signal ends it."""

import gc
import os
import signal
import socket
import sys
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ruleforge.language.spelling import visible

# An IP address and a port, and for IPv6 its flow and scope.
Address = tuple[Any, ...]

# How many seconds requests get to finish, once the server is told to stop.
_GRACE = 5


def resolve(host: str, port: int) -> Address:
    try:
        return socket.getaddrinfo(host, port, _family(host), socket.SOCK_STREAM)[0][4]
    except (socket.gaierror, UnicodeError):
        place = f"cannot listen on {visible(host)}"
        raise OSError(f"{place}: there is no such host; give --host an address") from None


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def listen(address: Address, flags: str = "--host or --port") -> socket.socket:
    """Open the socket here: uvicorn would neither raise a failure nor tell what port 0 became."""
    try:
        listener = socket.create_server(address, family=_family(address[0]))
    except OSError as error:
        place = f"cannot listen on {address[0]} port {address[1]}"
        why = os.strerror(error.errno) if error.errno else error
        raise OSError(f"{place}: {why}; choose another {flags}") from None
    # A reply is two writes, and the second must not wait for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def prepare(app: ASGIApp) -> uvicorn.Server:
    """Return the server, and make SIGTERM and Ctrl-C shut it down with the status 0."""
    config = uvicorn.Config(
        app,
        access_log=False,
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE,
        ws="none",
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    # While a thread explains or reloads, the event loop waits this long after each read and write.
    sys.setswitchinterval(0.0002)
    gc.freeze()  # A collection stops every thread, so spare it the libraries and the first rules.
    return server
