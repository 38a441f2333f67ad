"""An evaluation as one file: a zip of NumPy arrays and a JSON index, which opens without pickle."""

import json
import os
import secrets
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from skboot._api.record import Record
from skboot._checks import warn
from skboot._data.predictions import Fits, Observations, Predictions, Role
from skboot._data.target import Target, Task
from skboot._metrics.metric import Metric
from skboot._metrics.names import by_name
from skboot._sampling.design import Design, Kind
from skboot._typing import Array

FORMAT, VERSION = "skboot evaluation", 1

# The fields of these types are the format: to rename or to drop one needs a new version.
_TYPES = {each.__name__: each for each in (Record, Observations, Target, Design, Fits, Predictions)}
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set}
_ENUMS = {each.__name__: each for each in (Task, Kind, Role)}


def save(record: Record, path: str | os.PathLike[str]) -> None:
    kept = tuple(m for m in record.metrics if m.base or m.stored)
    if lost := [m.name for m in record.metrics if not (m.base or m.stored)]:
        warn(f"A file holds no code. After loading it, pass {lost} to report or compare again.")
    arrays: dict[str, Array] = {}
    index = {
        "format": FORMAT,
        "version": VERSION,
        "record": _packed(replace(record, metrics=kept), arrays),
    }
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{os.fspath(path)!r} lies in no folder. Create the folder first.")
    partial = target.with_name(f".skboot-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Record:
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                if archive.zip.testzip():
                    raise ValueError("a checksum does not match")
                index = json.loads(archive["index"].tobytes())
                if index["format"] != FORMAT:
                    raise ValueError(index["format"])
                if (version := index["version"]) <= VERSION:
                    return _unpacked(index["record"], archive)
        except MemoryError:
            raise
        except Exception as error:  # damage can surface anywhere in zipfile, zlib, NumPy or json
            raise ValueError(
                f"{os.fspath(path)!r} is damaged, or is not a file that Evaluation.save wrote. "
                "Restore it from a copy, or save the evaluation again."
            ) from error
    raise ValueError(
        f"{os.fspath(path)!r} has format version {version}, and this skboot reads up to "
        f"{VERSION}. Upgrade skboot."
    )


def _packed(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON, in which everything but a plain value is a pair of its type and its contents."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return ["objects", [_packed(each, arrays) for each in value.tolist()]]
        arrays[str(len(arrays))] = value
        return ["array", str(len(arrays) - 1)]
    if isinstance(value, Metric):
        return ["Metric", _packed(_declaration(value), arrays)]
    if kind in _TYPES:
        return [kind, {f.name: _packed(getattr(value, f.name), arrays) for f in fields(value)}]
    if kind in _ENUMS:
        return [kind, value.value]
    if isinstance(value, dict):
        return ["dict", [[_packed(k, arrays), _packed(v, arrays)] for k, v in value.items()]]
    if kind in _COLLECTIONS:
        return [kind, [_packed(each, arrays) for each in value]]
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(
        f"{value!r:.60} cannot be saved without pickle. Use text or numbers for the names of "
        "models and for metadata."
    )


def _unpacked(packed: Any, archive: Any) -> Any:
    if not isinstance(packed, list):
        return packed
    kind, contents = packed
    if kind == "array":
        return archive[contents]
    if kind == "Metric":
        return _declared(_unpacked(contents, archive))
    if kind in _TYPES:
        return _TYPES[kind](**{name: _unpacked(each, archive) for name, each in contents.items()})
    if kind in _ENUMS:
        return _ENUMS[kind](contents)
    if kind == "dict":
        return {_unpacked(key, archive): _unpacked(value, archive) for key, value in contents}
    items = [_unpacked(each, archive) for each in contents]
    return np.fromiter(items, object) if kind == "objects" else _COLLECTIONS[kind](items)


def _declaration(metric: Metric) -> dict[str, Any]:
    facts = ("stored", "bounds", "named") if metric.stored else ("base", "options", "named")
    return {fact: getattr(metric, fact) for fact in ("name", "factor", "ideal", *facts)}


def _declared(facts: dict[str, Any]) -> Metric:
    return (
        replace(by_name("the file", facts["base"]), **facts) if "base" in facts else Metric(**facts)
    )
