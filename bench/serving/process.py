"""A server in a process of its own, and plain requests to it."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from email.message import Message
from http.client import HTTPConnection
from typing import Any, NamedTuple

Body = Mapping[str, object] | bytes | Iterable[bytes] | None


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class ServerProcess:
    def __init__(self, *python_arguments: object) -> None:
        """Returns once it listens."""
        self.process = subprocess.Popen(
            [sys.executable, *map(str, python_arguments)], stdout=subprocess.PIPE, text=True
        )
        for line in self.process.stdout or ():
            if match := re.fullmatch(r"listening on http://(.+):(\d+)\n", line):
                self.address, self.port = match[1], int(match[2])
                return
        raise RuntimeError(f"the server ended with the status {self.process.wait()}")

    @classmethod
    def of_onnx_run(cls, *arguments: object) -> "ServerProcess":
        return cls("-c", "from sardonyx._command import main; main()", "serve", "--port", 0, *arguments)

    def __enter__(self) -> "ServerProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.communicate()

    def send(self, path: str, body: Body = None, headers: Mapping[str, str] | None = None) -> HTTPConnection:
        connection = HTTPConnection(self.address, self.port, timeout=120)
        data = json.dumps(body).encode() if isinstance(body, Mapping) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        return connection

    @staticmethod
    def receive(connection: HTTPConnection) -> Reply:
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def request(self, path: str, body: Body = None, headers: Mapping[str, str] | None = None) -> Reply:
        return self.receive(self.send(path, body, headers))

    def metric(self, name: str, model: str = "") -> float:
        sample = f'{name}{{model="{model}"}}' if model else name
        lines = self.request("/metrics").body.decode().splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{sample} "))
