"""Settings as users give them: KEY=VALUE, a TOML file or a mapping, checked against their types."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from vqakit.data.problems import reading
from vqakit.errors import VqaError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """["hops=3"] as {"hops": "3"}. The last value of a key wins."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise VqaError(f"--set takes KEY=VALUE, such as epochs=10, not {assignment!r}.")
        values[_plain(key)] = value.strip()
    return values


def read_toml(path: Path) -> dict[str, Any]:
    """Keys may stand under any [headings], which mean nothing."""
    with reading(path):
        text = path.read_text("utf-8-sig")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise VqaError(
            f'{path} is not TOML: {error}. Write lines such as epochs = 10 and cell = "gru".'
        ) from None
    values = {}
    for name, entry in document.items():
        for key, value in entry.items() if isinstance(entry, dict) else [(name, entry)]:
            if _plain(key) in values:
                raise VqaError(f"{path} sets {_plain(key)} twice.")
            values[_plain(key)] = value
    return values


def checked(values: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """Each value as its key's type. A wrong key or value names the valid ones."""
    if not isinstance(values, Mapping):
        raise VqaError(f'Settings are a mapping such as {{"epochs": 10}}, not {values!r}.')
    result = {}
    for written, value in values.items():
        if (key := _plain(str(written))) not in types:
            close = difflib.get_close_matches(key, types, 1)
            raise VqaError(
                f"Unknown setting {written!r}.{f' Did you mean {close[0]}?' if close else ''} "
                f"The settings are: {', '.join(sorted(types))}."
            )
        result[key] = _converted(key, value, types[key])
    return result


def describe(kind: Any) -> str:
    """The values of a type, in words."""
    match kind if isinstance(kind, inspect.Type) else inspect.type_info(kind):
        case inspect.UnionType(types=types):
            return ", or ".join(map(describe, types))
        case inspect.LiteralType(values=values):
            return ", ".join(map(str, values))
        case inspect.VarTupleType(item_type=item):
            return f"a list such as 1,2,3, each {describe(item)}"
        case inspect.IntType() | inspect.FloatType() as number:
            bounds = {"from": number.ge, "above": number.gt, "up to": number.le, "below": number.lt}
            limits = ", ".join(f"{word} {n:,}" for word, n in bounds.items() if n is not None)
            return f"a {'whole ' * isinstance(number, inspect.IntType)}number {limits}"
        case inspect.BoolType():
            return "true or false"
        case _:
            return "text"


def _converted(key: str, value: Any, kind: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif hasattr(value, "tolist"):  # NumPy's numbers, as a search over settings makes them
        value = value.tolist()
    readings = [value, [value]]
    if isinstance(value, str) and kind is not str:
        word = value.strip().lower()
        readings = [value, word, word.strip("[]()").replace(",", " ").split()]
        with suppress(ValueError):
            readings.insert(0, float(word))  # ".5", and a number where text would do too
    for candidate in readings:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(candidate, kind, strict=False)
    raise VqaError(f"{key} cannot be {value!r}. It takes: {describe(kind)}.")


def _plain(key: str) -> str:
    return key.strip().lower().lstrip("-").replace("-", "_")
