"""Writing and reading a model file."""

import dataclasses
import datetime
import decimal
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from .upgrade import FORMAT, upgrade

PathLike = str | os.PathLike[str]

# Column names and labels of these types, which JSON lacks, are written as {"tag": value}.
TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "tuple": (tuple, list, tuple),
    "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], lambda v: pd.Interval(*v)),
    "period": (pd.Period, lambda v: [str(v), v.freqstr], lambda v: pd.Period(*v)),
    "timestamp": (datetime.datetime, str, pd.Timestamp),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, str, pd.Timedelta),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
}


class NeedsCode(ValueError):
    """The file is sound, but was saved with a class or a function of the user's own."""


def to_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return to_json(vars(value))
    if isinstance(value, dict):
        return {"dict": [to_json(list(item)) for item in value.items()]}
    if pd.api.types.is_list_like(value) and not isinstance(value, tuple | frozenset):  # those two can be names
        return [to_json(item) for item in value]
    for tag, (kind, write, _) in TAGGED.items():
        if isinstance(value, kind):
            return {tag: to_json(write(value))}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"{value!r} is a {type(value).__name__}, which a model file cannot hold; convert it to text.")


def from_json(tagged: dict[str, Any]) -> Any:
    [(tag, value)] = tagged.items()
    return dict(value) if tag == "dict" else TAGGED[tag][2](value)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A temporary path that replaces `path` only if the block succeeds. It keeps the permissions of `path`."""
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: the folder {path.parent} does not exist.")
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        if path.is_file():
            temporary.touch()
            shutil.copymode(path, temporary)
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def checksum(state: str, tensors: dict[str, Tensor]) -> str:
    parts = [name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes() for name in sorted(tensors)]
    return hashlib.sha256(b"".join([state.encode(), *parts])).hexdigest()


def write(path: PathLike, kind: str, state: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    metadata = {"tabvae": kind, "format": str(FORMAT), "state": json.dumps(to_json(state))}
    with atomic(path) as temporary:
        separate = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
        metadata["sha256"] = checksum(metadata["state"], separate)
        temporary.write_bytes(safetensors.torch.save(separate, metadata))


@contextmanager
def read(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """The file's state and tensors, in today's format. Anything amiss within the block is reported as damage."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is truncated, or is not a tabvae model file ({error}).") from error
    if metadata.get("tabvae") != kind:
        raise ValueError(f"{path} does not hold a tabvae {kind}; it holds {metadata.get('tabvae', 'something else')}.")
    if metadata.get("format") not in [str(number) for number in range(1, FORMAT + 1)]:
        raise ValueError(f"{path} has format {metadata.get('format')}, newer than this tabvae's {FORMAT}; upgrade.")
    if "sha256" in metadata and metadata["sha256"] != checksum(metadata.get("state", ""), tensors):
        raise ValueError(f"{path} is damaged: its content does not match its checksum.")
    try:
        state = json.loads(metadata["state"], object_hook=from_json)
        yield upgrade(int(metadata["format"]), kind, state, tensors)
    except NeedsCode:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}.") from error
