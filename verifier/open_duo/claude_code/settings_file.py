"""One settings file: parsing it as the client does, and the lists of rules in it that the client never looks at."""

from __future__ import annotations

import json

from .. import common, files
from .rules import LISTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Pairs = list[tuple[str, Any]]

LARGEST_FILE = 2 * common.MIB  # the client reads no larger one
_SPELLINGS = {
    "deny": "deny denied denies denylist disallow disallowed disallowedtools block blocked",
    "ask": "ask asks",
    "allow": "allow allowed allows allowlist allowedtools",
}
_LIST_MEANT = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Void(Exception):
    """Why the client cannot parse a file, and the fix."""


def parse(path: str) -> tuple[Any, Pairs]:
    """As the client reads JSON: laxer than our own files, since what it accepts is in force.

    Also the members that it loses to a later one with the same key.
    """
    replaced: Pairs = []

    def members(pairs: Pairs) -> dict[str, Any]:
        last = dict(pairs)
        replaced.extend((key, value) for key, value in pairs if last[key] is not value)
        return last

    with files.open_regular(path) as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise Void("it is larger than 2 MiB", "Make it smaller.")
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", "replace")
    try:
        readers: dict[str, Any] = {"parse_constant": int, "parse_int": _number, "object_pairs_hook": members}
        return json.loads(text, **readers) if text.strip() else {}, replaced
    except json.JSONDecodeError as error:
        if "\0" in text:
            raise Void("it is not UTF-8", "Save it as UTF-8.") from None
        before = text[: error.pos + text.startswith(",", error.pos)].rstrip()
        if before.endswith(",") and text[len(before) :].lstrip().startswith(("}", "]")):
            line = before.count("\n") + 1
            raise Void(f"line {line} has a comma before a closing bracket", "Delete that comma.") from None
        place, found = f"line {error.lineno}, column {error.colno}", text[error.pos : error.pos + 20].split("\n")[0]
        fix = "Delete the comment; JSON has none." if found.startswith(("/", "#")) else "Correct the JSON there."
        raise Void(f"{place} is not JSON: found {repr(found.rstrip()) if found else 'the end'}", fix) from None
    except ValueError:
        raise Void("it holds NaN or Infinity", "Write a number.") from None
    except RecursionError:
        raise common.Error(f"{path}: nested too deep to check. Flatten it.") from None


def _number(digits: str) -> float:
    return int(digits) if len(digits) < 20 else float(digits)  # int() refuses thousands of digits


def misplaced_rules(document: dict[str, Any], replaced: Pairs) -> Iterator[tuple[str, str, str]]:
    """Each with the list that it was meant for, and why it is not in it."""
    for key, value in document.items():
        if key == "permissions":
            for inner in (inner for inner in value if inner not in LISTS):
                yield from _rules_in([(inner, value[inner])], f'the client has no list "{inner}"')
        elif key.lower().startswith("perm") and isinstance(value, dict):
            yield from _rules_in(value.items(), f'the client has no setting "{key}"')
        else:
            yield from _rules_in([(key, value)], f'"{key}" stands at the top level')
    for key, value in replaced:
        pairs = value.items() if key == "permissions" and isinstance(value, dict) else [(key, value)]
        yield from _rules_in(pairs, f'"{key}" is written twice, and only the last counts')


def _rules_in(pairs: Iterable[tuple[str, Any]], why: str) -> Iterator[tuple[str, str, str]]:
    for key, value in pairs:
        if (name := _LIST_MEANT.get(key.lower())) and isinstance(value, list):
            yield from ((text, name, why) for text in value if isinstance(text, str))
