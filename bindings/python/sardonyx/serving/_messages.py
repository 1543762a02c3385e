"""JSON in and out, and refusals in the form that each protocol's clients read."""

import codecs
import logging
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sardonyx._errors import InvalidArgumentError, OutOfMemoryError, QueueFullError, UnsupportedError

_Message = TypeVar("_Message")

# As Python objects, or as tokens.
_GROWTH_OF_JSON = 8

_STATUSES: dict[type[Exception], int] = {
    InvalidArgumentError: 400,
    UnsupportedError: 400,
    OutOfMemoryError: 413,
    QueueFullError: 429,
}
_OPENAI_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}


def read_json(request: Request, message_type: type[_Message], length: int | None = None) -> _Message:
    """Reads the body, or its first `length` bytes."""
    text = memoryview(request.state.body)[:length]
    if len(text) > (most := request.state.limits.max_body // 4):
        raise HTTPException(413, f"the request has {len(text)} bytes of JSON, and the limit is {most}")
    request.state.reserve(_GROWTH_OF_JSON * len(text))
    try:
        return msgspec.json.decode(
            text[3:] if request.state.body.startswith(codecs.BOM_UTF8) else text, type=message_type
        )
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgumentError(f"cannot read the request: {error}") from None


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def explain(error: Exception) -> tuple[int, str]:
    """The status, and what the client is told. The server's own faults go to its log instead."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if status := _STATUSES.get(type(error)):
        return status, str(error).encode(errors="backslashreplace").decode()
    logging.getLogger("sardonyx.serving").error("a request failed", exc_info=error)
    return 500, "the server failed, and its log says why"


def openai_error(status: int, message: str) -> dict[str, Any]:
    kind = _OPENAI_TYPES.get(status, "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def refusal(path: str, error: Exception) -> Response:
    status, message = explain(error)
    response = json_response(openai_error(status, message) if "/v1/" in path else {"error": message}, status)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status == 429:
        response.headers["Retry-After"] = "1"
    return response
