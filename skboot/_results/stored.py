"""Results as plain values for JSON, and the checks on reading them back."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from skboot._typing import Label

Entry = dict[str, Any]
_DEPTHS = {"Interval": 0, "Report": 1, "Comparison": 2}  # of the entries in each class's dict


def json_safe(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def packed(record: Mapping[str, Any]) -> Entry:
    """JSON has one null for NaN and infinity, so the signs of the latter are kept apart."""
    entry = {key: json_safe(value) for key, value in record.items()}
    signs = {k: 1 if v > 0 else -1 for k, v in record.items() if v in (math.inf, -math.inf)}
    return {**entry, "infinite": signs} if signs else entry


def read_number(entry: Mapping[str, Any], key: str) -> float:
    if key not in entry or not isinstance(entry[key], Real | None):
        found = repr(entry[key]) if key in entry else "nothing"
        raise ValueError(
            f"stored must hold a number or None under {key!r}, got {found:.60}. "
            "Pass what to_dict() returned."
        )
    if entry[key] is None:
        return entry.get("infinite", {}).get(key, math.nan) * math.inf
    return float(entry[key])


def check_shape(stored: object, kind: str) -> None:
    """Refuse anything but the dict of that class, and name the class that would open it."""
    if not isinstance(stored, Mapping):
        raise TypeError(
            f"stored must be a dict from to_dict(), got {stored!r:.60}. "
            "Read JSON text with json.loads first."
        )
    if _has_depth(stored, _DEPTHS[kind]) and (stored or kind == "Report"):
        return
    fits = [name for name, depth in _DEPTHS.items() if stored and _has_depth(stored, depth)]
    fix = f"Use {fits[0]}.from_dict." if fits else f"Pass what {kind}.to_dict() returned."
    raise ValueError(f"stored is not the dict of {kind}, got {stored!r:.60}. {fix}")


def _has_depth(stored: object, depth: int) -> bool:
    if not isinstance(stored, Mapping):
        return False
    if depth == 0:
        return "estimate" in stored and not isinstance(stored["estimate"], Mapping)
    return all(_has_depth(each, depth - 1) and each for each in stored.values())


def text_keys(names: Collection[Label]) -> dict[Label, str]:
    """JSON's keys are text. Where names print alike, one that is no text also gives its type."""
    counts = Counter(map(str, names))
    keys, taken = {}, set(counts)
    for name in names:
        text = str(name)
        if counts[text] > 1 and not isinstance(name, str):
            while text in taken:
                text += f" ({type(name).__name__})"
            taken.add(text)
        keys[name] = text
    return keys


def key_field(field: str, name: Label) -> Entry:
    """What restores a name that is a number or a tuple."""
    return {} if isinstance(name, str) else {field: _plain_key(name)}


def _plain_key(name: Label) -> Any:
    if isinstance(name, tuple):
        return [_plain_key(part) for part in name]
    value = name.item() if isinstance(name, np.generic) else name
    return value if isinstance(json_safe(value), str | int | float) else str(name)


def read_key(plain: Any) -> Label:
    return tuple(map(read_key, plain)) if isinstance(plain, list) else plain


def not_stored(wanted: str) -> ValueError:
    return ValueError(
        f"This result was loaded from a dict, which holds too little for {wanted}. Ask the "
        "original result, or keep its predictions with result.evaluation.save(path)."
    )
