"""What every request goes through: who may ask, how much, and for how long."""

import asyncio
import hmac
import time
import zlib

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sardonyx.serving._limits import Limits
from sardonyx.serving._messages import refusal
from sardonyx.serving._metrics import Metrics

HEALTH_PATHS = ("/health", "/v2/health/live", "/v2/health/ready")

# Beside its body, so that small requests have a limit too.
_BYTES_FOR_A_REQUEST = 64 << 10

# The web server buffers whatever it is given, and only waits for a slow reader between two pieces.
_BYTES_IN_A_PIECE = 256 << 10

# The status that proxies log for a client that has left.
_CLIENT_LEFT = 499


class Gate:
    """Gives a route the whole body in `request.state`, and cancels it when its client leaves or its time is up."""

    def __init__(self, app: ASGIApp, limits: Limits, api_key: str | None, metrics: Metrics) -> None:
        self.app, self.limits, self.api_key, self.metrics = app, limits, api_key, metrics
        self.buffered = 0
        metrics.buffered_bytes.set_function(lambda: self.buffered)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].removeprefix(scope.get("root_path", "")) in HEALTH_PATHS:
            await self.app(scope, receive, send)
            return
        scope["state"] = {**scope.get("state", {}), "limits": self.limits, "model": ""}
        exchange, start = _Exchange(self, scope, receive, send), time.perf_counter()
        try:
            await exchange.run()
        finally:
            self.buffered -= exchange.held
            self.metrics.note_request(scope["state"]["model"], exchange.status, time.perf_counter() - start)
            # It is part of a cycle, which would keep the body until the next collection.
            scope["state"].clear()


class _Exchange:
    """One request and its response."""

    def __init__(self, gate: Gate, scope: Scope, receive: Receive, send: Send) -> None:
        self._gate, self._limits, self._scope, self._receive, self._send = gate, gate.limits, scope, receive, send
        self._headers = Headers(scope=scope)
        self._has_responded = self._has_left = False
        self.held = 0
        self.status = _CLIENT_LEFT

    async def run(self) -> None:
        try:
            with anyio.move_on_after(self._limits.timeout) as lifetime:
                self._admit()
                await self._serve(lifetime)
            if lifetime.cancelled_caught and not self._has_left:
                raise HTTPException(504, f"the request took more than {self._limits.timeout:g} seconds")
        except Exception as error:
            response = refusal(self._scope["path"], error)
            if not self._has_responded:
                await response(self._scope, self._receive, self._respond)

    async def _serve(self, lifetime: anyio.CancelScope) -> None:
        async def watch_client() -> None:
            await self._receive()
            self._has_left = True
            lifetime.cancel()

        async def receive_nothing() -> Message:
            return await asyncio.Future[Message]()

        if (body := await self._read_body()) is None:
            return
        self._scope["state"] |= {"body": self._decompressed(body), "reserve": self._reserve}
        watcher = asyncio.create_task(watch_client())
        try:
            await self._gate.app(self._scope, receive_nothing, self._respond)
        finally:
            watcher.cancel()

    def _admit(self) -> None:
        if self._gate.api_key is None:
            # Any page that the user visits could otherwise post to loopback.
            if "origin" in self._headers:
                raise HTTPException(403, "requests from web pages need a server with an API key")
            return
        scheme, _, key = self._headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(key.encode("latin-1"), self._gate.api_key.encode()):
            message = "the request needs the server's API key, in the header 'Authorization: Bearer KEY'"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _hold(self, size: int) -> None:
        self.held += size
        self._gate.buffered += size

    def _reserve(self, size: int) -> None:
        """A request that is alone always has room."""
        self._hold(size)
        if self._gate.buffered > max(self._limits.max_buffered, self.held):
            raise HTTPException(429, "the server holds as many requests as it has room for")

    def _check_body_size(self, size: int) -> None:
        if size > self._limits.max_body:
            raise HTTPException(413, f"the request has more than the limit of {self._limits.max_body} bytes")

    async def _read_body(self) -> bytes | None:
        """None if the client leaves first."""
        self._check_body_size(int(self._headers.get("content-length", 0)))
        self._reserve(_BYTES_FOR_A_REQUEST)
        pieces = []
        while (message := await self._receive())["type"] == "http.request":
            pieces.append(message.get("body", b""))
            self._reserve(len(pieces[-1]))
            self._check_body_size(self.held - _BYTES_FOR_A_REQUEST)
            if not message.get("more_body"):
                return b"".join(pieces)
        return None

    def _decompressed(self, body: bytes) -> bytes:
        encoding = self._headers.get("content-encoding", "identity").lower()
        if encoding == "identity":
            return body
        if encoding not in ("gzip", "deflate"):
            raise HTTPException(415, f"the content encoding is {encoding!r}, but must be gzip or deflate")
        stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
        try:
            plain = stream.decompress(body, self._limits.max_body + 1)
        except zlib.error as error:
            raise HTTPException(400, f"cannot decompress the request: {error}") from None
        self._check_body_size(len(plain))
        self._reserve(len(plain))
        if not stream.eof or stream.unused_data:
            raise HTTPException(400, "cannot decompress the request: it is not one whole stream")
        return plain

    async def _respond(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._has_responded, self.status = True, message["status"]
        body = message.get("body", b"")
        self._hold(len(body))
        last = max(len(body) - 1, 0) // _BYTES_IN_A_PIECE * _BYTES_IN_A_PIECE
        for start in range(0, last, _BYTES_IN_A_PIECE):
            await self._send({**message, "body": body[start : start + _BYTES_IN_A_PIECE], "more_body": True})
        await self._send({**message, "body": body[last:]} if last else message)
        self._hold(-len(body))
