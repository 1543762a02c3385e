"""Clients that cost little, since they share the machine with the server. Each request is written once beforehand."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.models.inputs import Feeds

_DATATYPES = {"int64": "INT64", "float32": "FP32"}


def encode_request(model: str, feeds: Feeds) -> bytes:
    inputs = [
        {
            "name": name,
            "shape": array.shape,
            "datatype": _DATATYPES[array.dtype.name],
            "parameters": {"binary_data_size": array.nbytes},
        }
        for name, array in feeds.items()
    ]
    header = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    body = header + b"".join(array.tobytes() for array in feeds.values())
    lengths = f"Inference-Header-Content-Length: {len(header)}\r\nContent-Length: {len(body)}"
    return f"POST /v2/models/{model}/infer HTTP/1.1\r\nHost: localhost\r\n{lengths}\r\n\r\n".encode() + body


class Connection(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def ask(self, request: bytes) -> tuple[int, NDArray[np.float32]]:
        """The status, and the elements of all outputs."""
        self.writer.write(request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        lengths = dict(re.findall(rb"\n(\S*)content-length: (\d+)", head))
        body = await self.reader.readexactly(int(lengths[b""]))
        return int(head[9:12]), np.frombuffer(body[int(lengths.get(b"inference-header-", len(body))) :], np.float32)


@contextlib.asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    connection = Connection(*await asyncio.open_connection("127.0.0.1", port))
    with contextlib.closing(connection.writer):
        yield connection
