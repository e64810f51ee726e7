"""What happens around every request: the checks on its host, token and size, and a log line without note text."""

import asyncio
import logging
import secrets
import time
import traceback
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clinspan.server.schema import MAX_BODY_BYTES

API = "/v1"
HEALTH = "/health"

_LINGER_SECONDS = 2
_log = logging.getLogger("clinspan.server")


class Guard:
    """Refuses a request by its headers, before its body is read. `hosts` of None lets any Host header pass."""

    def __init__(self, app: ASGIApp, *, hosts: Collection[str] | None, token: str | None) -> None:
        self._app, self._token = app, token
        self._hosts = None if hosts is None else {_host_name(host) for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, size, status = time.perf_counter(), 0, 0

        async def receive_counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            _check_size(size)  # a chunked body declares no length
            return message

        async def send_uncached(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"cache-control", b"no-store"),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            self._check(Headers(scope=scope), scope["path"])
            await self._app(scope, receive_counting, send_uncached)
        except HTTPException as refusal:
            await _refuse(refusal, receive, send_uncached)
        except asyncio.CancelledError:  # the service is stopping, and has waited long enough for this request
            if not status:
                await JSONResponse({"detail": "the service is stopping"}, 503)(scope, receive, send_uncached)
        except Exception as error:
            # An exception's message may quote the note; the lines of code that it passed through cannot.
            _log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            if not status:
                failure = JSONResponse({"detail": "the service failed on this request; its log says where"}, 500)
                await failure(scope, receive, send_uncached)
        # The route and not the URL, in which a caller may have put anything.
        route = getattr(scope.get("route"), "path", "-")
        if route != HEALTH:
            _log.info("%s %s %d, %d bytes, %.2f s", scope["method"], route, status, size, time.perf_counter() - began)

    def _check(self, headers: Headers, path: str) -> None:
        # A page elsewhere can reach a loopback port by pointing its own name at it, but that name is then the Host.
        if self._hosts is not None and _host_name(headers.get("host", "")) not in self._hosts:
            raise HTTPException(400, "the Host header does not name this service; --allow-host adds a name")
        if self._token is not None and path.startswith(API):
            kind, _, given = headers.get("authorization", "").partition(" ")
            if kind.lower() != "bearer" or not secrets.compare_digest(given.strip().encode(), self._token.encode()):
                raise HTTPException(
                    401, "send the service's token as 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"}
                )
        _check_size(int(headers.get("content-length", 0)))


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES:,} bytes: send fewer notes at a time")


def _host_name(host: str) -> str:
    """Without its port, and an IPv6 address without its brackets."""
    if host.startswith("["):
        return host[1:].partition("]")[0].lower()
    return (host.partition(":")[0] if host.count(":") == 1 else host).lower()


async def _refuse(refusal: HTTPException, receive: Receive, send: Send) -> None:
    """Answer at once, then discard what is still arriving: a client cut off while it sends never reads the answer."""
    response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
