"""How much a server takes on."""

from dataclasses import dataclass, fields

from sardonyx._errors import InvalidArgumentError


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_body: int = 64 << 20
    """Bytes in one request, once it is decompressed. A quarter of them may be JSON, which grows as it is read."""

    max_buffered: int = 512 << 20
    """Bytes in all the requests and responses that are under way."""

    max_queue: int = 128
    """Requests that wait for one model."""

    max_batch: int = 32
    """Rows, or generated texts, that run together."""

    memory_limit: int = 4 << 30
    """Bytes of working memory for one model, beside its weights and its KV caches."""

    timeout: float = 600
    """Seconds from a request's headers to the end of its response."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if not (value := getattr(self, field.name)) > 0:
                raise InvalidArgumentError(f"{field.name} is {value}, but must be above 0")
        if self.max_buffered < self.max_body:
            raise InvalidArgumentError(f"max_buffered is {self.max_buffered}, but must be at least max_body")
