"""One line of a store: how an entry is hashed, read and written."""

from __future__ import annotations

import json
import re
from hashlib import sha256

from . import common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GENESIS = "0" * 64
MAX_LINE_BYTES = 16 * common.MIB
WHITESPACE = b" \t\r\n"
_CR_BETWEEN_ENTRIES = b"}\r{"


def entry_hash(prev_hash: str, content: bytes) -> str:
    """sha256(prev_hash + "\\n" + canonical JSON of the entry without hash and prev_hash)."""
    return sha256(b"%b\n%b" % (prev_hash.encode(), content)).hexdigest()


def is_digest(text: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{64}", text) is not None


def link(prev_hash: str) -> str:
    """What a prev_hash points at. Other writers start a chain with "" or "GENESIS": any string but a digest."""
    return prev_hash if is_digest(prev_hash) else GENESIS


def is_blank(line: bytes) -> bool:
    return not line.strip(WHITESPACE) and len(line) <= MAX_LINE_BYTES


def is_torn(line: bytes) -> bool:
    """The start of an entry whose write was cut short."""
    if line.endswith(b"\n") or not line.startswith(b"{") or _CR_BETWEEN_ENTRIES in line:
        return False
    try:
        json.loads(line.decode())
    except (ValueError, RecursionError):
        return True
    return False


class LineTooLong(Exception):
    """A line is past MAX_LINE_BYTES, and nothing from it on has been read."""


class Entry:
    """A line that is not blank. If it is no entry at all, `malformed` says why and it has no fields."""

    __slots__ = ("computed_hash", "fields", "hash", "malformed", "prev_hash", "sound")

    def __init__(self, line: bytes) -> None:
        if len(line) > MAX_LINE_BYTES:
            raise LineTooLong
        try:
            fields = parse_line(line)
            stated, prev = (fields.pop("hash", 0), fields.pop("prev_hash", 0)) if type(fields) is dict else (0, 0)
            if type(stated) is not str or type(prev) is not str:
                self._refuse("expected an object with the strings hash and prev_hash")
                return
            computed = entry_hash(prev, common.canonical(fields))
        except ValueError:
            self._refuse(why_not_json(line))
            return
        # The specification does not say whether non-ASCII is escaped, so both spellings verify.
        if computed != stated and entry_hash(prev, common.canonical_ascii(fields)) == stated:
            computed = stated
        self.fields: common.Json = fields
        self.hash, self.prev_hash, self.computed_hash = stated, prev, computed
        self.sound, self.malformed = computed == stated, ""

    def _refuse(self, why: str) -> None:
        self.fields, self.sound, self.malformed = {}, False, why
        self.hash = self.prev_hash = self.computed_hash = ""

    def follows(self, head: str) -> bool:
        return self.sound and (self.prev_hash == head or link(self.prev_hash) == head)

    @property
    def id(self) -> str | None:
        value = self.fields.get("id")
        return str(value) if type(value) in (str, int) else None

    @property
    def flags(self) -> list[str]:
        """Any flag means contaminated, however another writer spells it."""
        value = self.fields.get("flags") or []
        return [str(flag) for flag in (value if isinstance(value, list) else [value])]


def parse_line(line: bytes) -> Any:
    """Strict JSON in UTF-8, or ValueError. A lone surrogate passes here, and fails in common.canonical."""
    text = line.strip(WHITESPACE).decode()
    try:
        value, end = common.decode_strictly(text)
    except RecursionError:
        raise ValueError from None
    if end != len(text) or line.count(b"[") + line.count(b"{") > common.MAX_NESTING and common.nests_too_deep(value):
        raise ValueError
    return value


def why_not_json(line: bytes) -> str:
    if b"\0" in line:
        return "it holds NUL bytes, as UTF-16 text does; expected UTF-8"
    if _CR_BETWEEN_ENTRIES in line:
        return "lines end in CR alone; expected LF or CRLF"
    try:
        return common.why_refused(line.rstrip(WHITESPACE).decode())
    except UnicodeDecodeError as error:
        return f"byte {error.start + 1} is not UTF-8"


def seal(fields: common.Json, prev_hash: str) -> tuple[bytes, str]:
    """The canonical line of a new entry, and its hash."""
    digest = entry_hash(prev_hash, common.canonical(fields))
    return common.canonical({**fields, "hash": digest, "prev_hash": prev_hash}) + b"\n", digest


def id_number(entry_id: str | None) -> int:
    """7 for our own kind of id, e7; otherwise 0."""
    return int(entry_id[1:]) if entry_id and re.fullmatch("e[0-9]{1,30}", entry_id) else 0


def highest_id_number(lines: bytes) -> int:
    """Searched for, not parsed, so that the id of a damaged line is not reused either."""
    return max(map(int, re.findall(rb'"id"\s*:\s*"e([0-9]{1,30})"', lines)), default=0)


def pack(key: str, data: bytes) -> dict[str, str]:
    """Exact bytes in JSON: as text under `key` where they are UTF-8, else under `key`_base64."""
    try:
        return {key: data.decode()}
    except UnicodeDecodeError:
        return pack_base64(key, data)


def pack_base64(key: str, data: bytes) -> dict[str, str]:
    import binascii

    return {f"{key}_base64": binascii.b2a_base64(data, newline=False).decode()}


def unpack(key: str, fields: common.Json) -> bytes:
    """Raises ValueError unless `fields` holds what pack() writes."""
    text, encoded = fields.get(key), fields.get(f"{key}_base64")
    if isinstance(encoded, str):
        import binascii

        return binascii.a2b_base64(encoded)
    if isinstance(text, str):
        return text.encode()
    raise ValueError(f"no {key}")
