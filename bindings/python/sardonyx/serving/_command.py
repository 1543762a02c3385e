"""The flags of `onnx_run serve`, and what it prints."""

import argparse
import ipaddress
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence

import sardonyx
from sardonyx._session_flags import add_session_flags, session_options_from
from sardonyx.serving import Limits, create_app
from sardonyx.serving._catalog import Model, endpoint_of
from sardonyx.serving._decoder import Decoder
from sardonyx.serving._embedder import POOLINGS, Embedder
from sardonyx.serving._web_server import listen, serve


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(ib|b)?|b)?\s*", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 512MiB or 2GB")
    number, prefix, ending = match.groups()
    return int(float(number) * (1000 if ending == "b" else 1024) ** " kmgt".index(prefix or " "))


_LIMITS: dict[str, tuple[Callable[[str], float], str, str]] = {
    "max_body": (_size, "SIZE", "of one request, of which a quarter may be JSON"),
    "max_buffered": (_size, "SIZE", "of all requests and responses under way"),
    "memory_limit": (_size, "SIZE", "of one model's working memory"),
    "max_queue": (int, "N", "requests that wait for one model"),
    "max_batch": (int, "N", "rows or texts that run together"),
    "timeout": (float, "SECONDS", "for one request"),
}


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="onnx_run serve",
        description="Serves models over HTTP, with the Open Inference Protocol and OpenAI's API.",
        epilog="example: onnx_run serve resnet50.onnx smollm2 --port 8000",
    )
    parser.add_argument(
        "models", nargs="+", metavar="MODEL_OR_FOLDER", help="named after the file's stem, or the folder"
    )
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: %(default)s")
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="0 takes any free one (default: %(default)s)"
    )
    parser.add_argument(
        "--api-key", default=os.environ.get("SARDONYX_API_KEY"), metavar="KEY", help="default: $SARDONYX_API_KEY"
    )
    parser.add_argument("--pooling", choices=POOLINGS, help="for embeddings (default: the folder's, or else mean)")
    add_session_flags(parser)
    for name, (kind, placeholder, description) in _LIMITS.items():
        default = getattr(Limits, name)
        shown = f"{default >> 20}MiB" if kind is _size else default
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(
            flag, type=kind, default=default, metavar=placeholder, help=f"{description} (default: {shown})"
        )
    return parser.parse_args(arguments)


def _announce(models: Mapping[str, Model]) -> None:
    for name, model in models.items():
        if isinstance(model, Decoder):
            remark = "batched" if model.generator.batches else "not batched"
        else:
            remark = f"not batched: {model.batcher.obstacle}" if model.batcher.obstacle else "batched"
        pooling = f" with {model.pooling} pooling" if isinstance(model, Embedder) else ""
        print(f"{name}: {endpoint_of(name, model)}{pooling}, {remark}")


def main(arguments: Sequence[str]) -> int:
    given = _parse(arguments)
    try:
        limits = Limits(**{name: getattr(given, name) for name in _LIMITS})
        with listen(given.host, given.port) as listener:
            if given.api_key is None and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
                print("onnx_run: warning: there is no API key, and other machines can connect", file=sys.stderr)
            settings = {name: getattr(given, name) for name in ("api_key", "pooling", "cache_type")}
            app = create_app(given.models, session_options_from(given), limits=limits, **settings)
            _announce(app.state.models)
            serve(app, listener, limits.timeout)
    except (sardonyx.Error, ImportError) as error:
        print(f"onnx_run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
