"""Models as versioned JSON. Loading fills plain dataclasses with numbers and text, and never runs code."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from similitude import __version__
from similitude.atomic import write_text
from similitude.envelope import Envelope
from similitude.errors import ModelFileError
from similitude.measurements import Measurements
from similitude.methods import method_named
from similitude.model import Model
from similitude.schema import Schema

FORMAT = "similitude model"
VERSION = 1


@dataclass(frozen=True)
class _Shared:
    """What a model holds whatever its method."""

    schema: Schema
    method: str
    options: str
    configuration: dict[str, float | str]
    labels: tuple[int | str, ...]
    measured: Measurements
    envelope: Envelope
    existing_hash: str


def save(model: Model, path: str | PathLike[str]) -> None:
    text = _text(_body(model))
    header = {"format": FORMAT, "format_version": VERSION, "package_version": __version__}
    hashes = {"hash": _named(model, _hash(text)).hash, "data_hash": model.data_hash, "revision": model.revision}
    write_text(Path(path), json.dumps(header | hashes, indent=1)[:-2] + f',\n "model": {text}\n}}\n')


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. It predicts exactly as the saved one did, without refitting."""
    damaged = f"{path} is damaged or was edited. Restore it from a copy, or fit the model again."
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}. Check the path, or fit one.") from error
    except (ValueError, RecursionError) as error:
        raise ModelFileError(f"{damaged} It is not valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a similitude model. Give a file that `fit` or `Model.save` wrote.")
    if isinstance(version := document.get("format_version"), int) and version > VERSION:
        raise ModelFileError(
            f"{path} has model format {version}, and similitude {__version__} reads up to {VERSION}. "
            "Upgrade similitude."
        )
    try:
        body = document["model"]
        if version != VERSION or document["hash"] != _hash(_text(body)):
            raise ModelFileError("Its contents do not match its hash.")
        shared, revision = _adapter(_Shared).validate_python(body), str(document.get("revision"))
        adapter = _adapter(method_named(shared.method).Surrogate)
        surrogates = tuple(adapter.validate_python(body["surrogates"][k]) for k in range(len(shared.schema.outputs)))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ModelFileError(f"{damaged} {error if isinstance(error, ModelFileError) else ''}".strip()) from error
    return _named(Model.assemble(surrogates=surrogates, revision=revision, **vars(shared)), document["hash"])


def fingerprint(model: Model) -> str:
    return _hash(_text(_body(model)))


def _named(model: Model, digest: str) -> Model:
    """Fill the cache of `Model.hash`, which would otherwise write the model out once more."""
    vars(model)["hash"] = digest
    return model


def _body(model: Model) -> dict[str, Any]:
    shared = _Shared(
        model.schema,
        model.method,
        model.options,
        model.configuration,
        model.labels,
        model.measured,
        model.envelope,
        model.existing_hash,
    )
    adapter = _adapter(method_named(model.method).Surrogate)
    surrogates = [adapter.dump_python(surrogate) for surrogate in model.surrogates]
    return {**_adapter(_Shared).dump_python(shared), "surrogates": surrogates}


def _text(body: Any) -> str:
    return json.dumps(body, separators=(",", ":"), allow_nan=False)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
