"""Reading the text files that lie beside a model."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sardonyx._errors import FileError, InvalidModelError


def read_text_file(path: Path, parse: Callable[[str], Any]) -> Any:
    """None if there is no such file."""
    try:
        return parse(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FileError(f"cannot read '{path}': {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InvalidModelError(f"cannot read '{path}': it is not text in UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InvalidModelError(f"cannot read '{path}': {error}") from error


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_text_file(path, json.loads)
    if not isinstance(settings, dict | None):
        raise InvalidModelError(f"cannot read '{path}': it is not a JSON object")
    return settings or {}
