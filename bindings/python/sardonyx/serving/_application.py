"""The models, their routes and the gate, as one ASGI application."""

from collections.abc import Sequence

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sardonyx._errors import InvalidArgumentError
from sardonyx._options import FilePath, SessionOptions
from sardonyx.serving import _inference_routes, _openai_routes
from sardonyx.serving._catalog import load_models
from sardonyx.serving._gate import HEALTH_PATHS, Gate
from sardonyx.serving._limits import Limits
from sardonyx.serving._messages import refusal
from sardonyx.serving._metrics import Metrics


def create_app(
    models: Sequence[FilePath],
    sess_options: SessionOptions | None = None,
    *,
    api_key: str | None = None,
    limits: Limits | None = None,
    pooling: str | None = None,
    cache_type: str | None = None,
) -> Starlette:
    """Loads each file or folder. The application runs on one event loop."""
    if isinstance(models, str):
        raise TypeError("models takes a list of paths, not one path")
    if api_key is not None and not (api_key and api_key.isprintable() and api_key == api_key.strip()):
        raise InvalidArgumentError("the API key is empty, or has spaces around it or control characters in it")
    limits = limits or Limits()
    loaded = load_models(models, sess_options or SessionOptions(), limits, pooling, cache_type)
    metrics = Metrics(loaded)
    app = Starlette(
        routes=[
            *_inference_routes.ROUTES,
            *_openai_routes.ROUTES,
            *(Route(path, _health) for path in HEALTH_PATHS),
            Route("/metrics", metrics.page),
        ],
        middleware=[Middleware(Gate, limits, api_key, metrics)],
        exception_handlers={HTTPException: _refuse},
    )
    app.state.models = loaded
    # A long text takes far more memory while it is being tokenised, so only a few are at once.
    app.state.tokenizing = anyio.CapacityLimiter(4)
    return app


async def _health(_request: Request) -> Response:
    return Response()


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(request.scope["path"], error)
