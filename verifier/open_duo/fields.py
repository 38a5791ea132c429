"""Take typed values out of a JSON document, with errors that name the file and the place."""

from __future__ import annotations

import json
from itertools import repeat

from . import common, display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

_REQUIRED = object()
_KINDS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}
_TELLTALE_KEYS = {
    "prev_hash": "a store",
    "head_hash": "a checkpoint",
    "nonce": "a mandate",
    "verdict": "a script's report",
    "request_id": "a request",
    "required": "a contract",
    "rules": "a policy",
    "rights": "a grants file",
}


def describe(value: object) -> str:
    if isinstance(value, (dict, list)) and value:
        return _KINDS[type(value)]
    return display.shorten(json.dumps(value, ensure_ascii=False), 80)


def looks_like(document: object) -> str | None:
    """What kind of file this seems to be, to catch swapped arguments."""
    keys = document if isinstance(document, dict) else ()
    return next((kind for key, kind in _TELLTALE_KEYS.items() if key in keys), None)


class Fields:
    """One JSON object, and where it stands."""

    def __init__(self, value: Any, file: str, place: str = "") -> None:
        self.file, self.place = file, place
        if not isinstance(value, dict):
            raise common.Error(f"{file}: {place or 'the top level'}: found {describe(value)}; expected an object.")
        self.members: common.Json = value

    @classmethod
    def of_document(cls, document: object, file: str, expected: str, key: str) -> Fields:
        """The top of a file that should be `expected`, and so should have `key`."""
        fields = cls(document, file)
        found = looks_like(document)
        if key not in fields.members and found not in (None, expected):
            raise common.Error(f"{file}: this looks like {found}; expected {expected}. Are the arguments swapped?")
        return fields

    def place_of(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def error(self, key: str, expected: str) -> common.Error:
        found = f"found {describe(self.members[key])}" if key in self.members else "missing"
        return common.Error(f"{self.file}: {self.place_of(key)}: {found}; expected {expected}.")

    def get(self, key: str, kind: type, default: object = _REQUIRED) -> Any:
        value = self.members.get(key, default)
        # type(), since to isinstance() true is a whole number.
        if type(value) is not kind and (key in self.members or default is _REQUIRED):
            raise self.error(key, _KINDS[kind])
        return value

    def text(self, key: str) -> str:
        value = self.members.get(key)
        if not isinstance(value, str) or not value.strip():
            raise self.error(key, "a string that is not empty")
        return value

    def objects(self, key: str) -> list[Fields]:
        place = self.place_of(key)
        return [Fields(item, self.file, f"{place}[{index}]") for index, item in enumerate(self.get(key, list))]

    def allow_only(self, known: Collection[str], why: str = "") -> None:
        for key in self.members:
            if key not in known:
                expected = ", ".join(sorted(known))
                raise common.Error(f"{self.file}: {self.place_of(key)}: unknown key{why}; expected only {expected}.")


class Table:
    """A list of objects, checked a column at a time: a policy may have a hundred thousand rows."""

    def __init__(self, parent: Fields, key: str) -> None:
        self.file, self.place = parent.file, parent.place_of(key)
        self.rows: list[common.Json] = parent.get(key, list)
        if set(map(type, self.rows)) - {dict}:
            parent.objects(key)

    def _row(self, index: int) -> Fields:
        return Fields(self.rows[index], self.file, f"{self.place}[{index}]")

    def allow_only(self, known: Collection[str], why: str) -> None:
        if set().union(*self.rows).difference(known):
            for index in range(len(self.rows)):
                self._row(index).allow_only(known, why)

    def column(self, key: str, kind: type, default: object = None) -> list[Any]:
        values = list(map(dict.get, self.rows, repeat(key), repeat(default)))
        if set(map(type, values)) - {kind}:
            raise self._row([type(value) is kind for value in values].index(False)).error(key, _KINDS[kind])
        return values

    def texts(self, key: str) -> list[str]:
        values = self.column(key, str)
        if not all(map(str.strip, values)):
            self.refuse(key, {value for value in values if not value.strip()}, "a string that is not empty")
        return values

    def ids(self) -> list[str]:
        values = self.texts("id")
        if len(set(values)) < len(values):
            first: dict[str, int] = {}
            for index, value in enumerate(values):
                if first.setdefault(value, index) != index:
                    raise self._row(index).error("id", f"an id of its own, but {self.place}[{first[value]}] has it")
        return values

    def refuse(self, key: str, wrong: Collection[object], expected: str) -> None:
        """Raise for the first row whose `key` is among `wrong`."""
        if wrong:
            raise self._row([row[key] in wrong for row in self.rows].index(True)).error(key, expected)
