"""An application on uvicorn."""

import math
import signal
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sardonyx._errors import InvalidArgumentError

_MOST_HEADER_BYTES = 1 << 20


class _BoundedHeaders(HttpToolsProtocol):
    """uvicorn's fast parser would keep headers of any length."""

    _bytes_outside_body = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._bytes_outside_body += len(data)
        super().data_received(data)
        if self._bytes_outside_body > _MOST_HEADER_BYTES:
            self.send_400_response(f"the headers have more than {_MOST_HEADER_BYTES} bytes")

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._bytes_outside_body = 0
        super().on_message_complete()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InvalidArgumentError(f"cannot listen on {host}, port {port}: {error}") from None


def serve(app: ASGIApp, listener: socket.socket, timeout: float) -> None:
    """Returns after SIGTERM, once the requests under way have been answered."""
    config = uvicorn.Config(
        app,
        http=_BoundedHeaders,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    config.timeout_graceful_shutdown = math.ceil(min(timeout, 1e9))
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it has drained, which would otherwise kill the process.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port = listener.getsockname()[:2]
    print(f"listening on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    server.run([listener])
