"""The server behind `onnx_run serve`, as an ASGI application. It needs `pip install 'sardonyx[serve]'`."""

from sardonyx.serving._application import create_app
from sardonyx.serving._limits import Limits

__all__ = ["Limits", "create_app"]
