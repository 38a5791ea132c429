"""Take typed values out of a JSON document, with errors that name the file and the place."""

from __future__ import annotations

import json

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
