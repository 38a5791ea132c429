"""Exit codes, the error type, and JSON: strict on the way in, canonical on the way out."""

from __future__ import annotations

import gc
import json
import os
import re

TYPE_CHECKING = False  # typing is slow to import, and small runs are all imports
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Json = dict[str, Any]

OK = 0
TAMPER = 1
USAGE = 2
BLOCKED = 3

MIB = 1 << 20
MAX_FILE_BYTES = 256 * MIB
MAX_NESTING = 64
BOM = b"\xef\xbb\xbf"


class Error(Exception):
    """The work cannot be done as asked: exit 2. Each argument is one line for the person."""


class BadJson(ValueError):
    """Why some bytes are not acceptable JSON, and where."""


_CANONICAL: dict[str, Any] = {"sort_keys": True, "separators": (",", ":"), "check_circular": False}
_encode, _encode_ascii = (json.JSONEncoder(ensure_ascii=escaped, **_CANONICAL).encode for escaped in (False, True))


def canonical(value: object) -> bytes:
    """The one spelling of a value that is hashed and signed."""
    return _encode(value).encode()


def canonical_ascii(value: object) -> bytes:
    return _encode_ascii(value).encode()


def open_without_waiting(path: str, flags: int) -> int:
    """An opener for open(): a named pipe that nobody writes to reads as empty instead of hanging."""
    if not hasattr(os, "O_NONBLOCK"):
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
    os.set_blocking(descriptor, True)
    return descriptor


def read_bytes(path: str) -> bytes:
    with open(path, "rb", opener=open_without_waiting) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Error(f"{path}: larger than the limit of {MAX_FILE_BYTES // MIB} MiB. Is this the right file?")
    return data


def read_json(path: str) -> Any:
    data = read_bytes(path)
    if not data.strip():
        raise Error(f"{path}: the file is empty; expected a JSON document.")
    try:
        return parse_json(data)
    except BadJson as error:
        raise Error(f"{path}: {error}.") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError
    return members


def _finite(text: str) -> float:
    number = float(text)
    if number - number != 0:
        raise ValueError
    return number


_STRICT: dict[str, Any] = {"object_pairs_hook": _unique_keys, "parse_float": _finite, "parse_constant": _finite}
decode_strictly = json.JSONDecoder(**_STRICT).raw_decode


def nests_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        # The members of each list and dict, at C speed. One that the collector does not track holds no others.
        level = gc.get_referents(*filter(gc.is_tracked, level))
        if not level:
            return False
    return any(isinstance(member, (dict, list)) for member in level)


def _may_hold_surrogate(data: bytes) -> bool:
    """In UTF-16, as an escape, or in the UTF-8 form that json.loads lets through."""
    spellings = [pattern for first, pattern in ((b"\\", rb"\\u[dD]"), (b"\xed", rb"\xed[\xa0-\xbf]")) if first in data]
    return b"\0" in data or any(re.search(pattern, data) for pattern in spellings)


def parse_json(data: bytes) -> Any:
    """Parse JSON, refusing what two readers could take differently."""
    try:
        value = json.loads(data, **_STRICT)
        if nests_too_deep(value):
            raise RecursionError
        if _may_hold_surrogate(data):
            canonical(value)  # fails on a lone one
    except (ValueError, RecursionError):
        raise BadJson(why_refused(data)) from None
    return value


def why_refused(source: bytes | str) -> str:
    """Parse again, leniently, to name the place of a fault that the strict parser only detects."""
    too_deep = f"nested deeper than the limit of {MAX_NESTING} levels"
    try:
        return next(_faults(json.loads(source, object_pairs_hook=tuple), ""), too_deep)
    except json.JSONDecodeError as error:
        place = f"column {error.colno}" if isinstance(source, str) else f"line {error.lineno}, column {error.colno}"
        return f"{place}: {_syntax_fault(error)}"
    except UnicodeDecodeError as error:
        return f"byte {error.start + 1} is not valid {error.encoding}; save the file as UTF-8"
    except RecursionError:
        return too_deep
    except ValueError:
        return "a number has thousands of digits; write it as a string"


def _syntax_fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 20]
    if rest.startswith(("//", "/*", "#", "```")):
        return "not JSON: found a comment or a code fence; remove it"
    if "trailing comma" in error.msg or rest[:1] in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        return "not JSON: found a comma before a closing bracket; remove the comma"
    if error.msg == "Extra data":
        return "more follows the first JSON value; expected one value only"
    return f"not JSON ({error.msg}), found {repr(rest) if rest else 'the end'}"


def _faults(value: Any, place: str) -> Iterator[str]:
    where = place.lstrip(".") or "the top level"
    if isinstance(value, tuple):
        seen = set()
        for key, member in value:
            if key in seen:
                yield f"{where}: duplicate key {key!r}; keep one"
            seen.add(key)
            yield from _faults(key, place)
            yield from _faults(member, f"{place}.{key}")
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _faults(member, f"{place}[{index}]")
    elif isinstance(value, float) and value - value != 0:
        yield f"{where}: found a non-finite number ({value}); expected a finite one"
    elif isinstance(value, str) and any("\ud800" <= character <= "\udfff" for character in value):
        yield f"{where}: found a lone surrogate (half of a character); remove it or write the whole pair"
