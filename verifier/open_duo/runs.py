"""Check a block of store lines on its own, so that blocks can be checked side by side.

This module only ever accepts. A block that it declines is walked line by line, and chain.Entry decides.
"""

from __future__ import annotations

import io
import re
import sys
from binascii import hexlify
from hashlib import sha256

from . import chain, common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional

    Flagged = tuple[int, Optional[str], list[str]]  # position, id, flags
    # entries, lines, the first prev_hash, the last hash, the flagged entries
    Run = tuple[int, int, str, str, list[Flagged]]

# Smaller blocks do not repay compiling an expression. Larger ones hold a long line, where it would take gigabytes.
SLICED_BLOCK_BYTES = range(1 << 15, 1 << 19)

# A string exactly as common.canonical writes it: no escape that it would not make, no control character.
_REPEAT = b"*+" if sys.version_info >= (3, 11, 5) else b"*"  # the same matches, without notes for backtracking
_PLAIN = rb"[ !#-\[\]-\xff]" + _REPEAT
_STRING = rb'"%b(?:\\["\\nrtbf]%b)%b"' % (_PLAIN, _PLAIN, _REPEAT)
_SCALAR = rb"(?:0|-?[1-9][0-9]{0,17}|true|false|null)"


def check_block(block: bytes, stop_id: str | None = None) -> Run | None:
    """Summarise a block whose entries are all sound, each linked to the one before, and none has `stop_id`."""
    entries, first_prev, head, flagged = 0, b"", b"", []
    try:
        rows = _rows(block, stop_id)
        for before, stated, between, prev, after, other_line in rows:
            if not other_line:
                if hexlify(sha256(b"%b\n%b%b%b" % (prev, before, between, after)).digest()) != stated:
                    return None
            elif chain.is_blank(other_line):
                continue
            else:
                entry = chain.Entry(other_line)
                if not entry.sound or (stop_id is not None and entry.id == stop_id):
                    return None
                prev, stated = entry.prev_hash.encode(), entry.hash.encode()
                if entry.fields.get("flags"):
                    flagged.append((entries + 1, entry.id, entry.flags))
            if prev != head:
                if entries:
                    return None
                first_prev = prev
            head = stated
            entries += 1
        return (entries, len(rows), first_prev.decode(), head.decode(), flagged) if entries else None
    except (UnicodeDecodeError, chain.LineTooLong):
        return None


def _rows(block: bytes, stop_id: str | None) -> list[tuple[bytes, ...]]:
    """Each line, either in slices around its two hashes, if it is provably canonical and unflagged, or whole."""
    if len(block) in SLICED_BLOCK_BYTES and not _may_hold(block, stop_id) and (shape := _shape_of_first_line(block)):
        block.decode()  # the expression sees bytes, so UTF-8 is checked here
        return re.findall(shape + rb"\n|(.*\n|.+)", block)
    return [(b"", b"", b"", b"", b"", line) for line in io.BytesIO(block)]


def _may_hold(block: bytes, entry_id: str | None) -> bool:
    if entry_id is None:
        return False
    return b'"id":' + common.canonical(entry_id) in block or b'"id":' + entry_id.encode() in block


def _shape_of_first_line(block: bytes) -> bytes | None:
    """An expression for the canonical lines that have the same keys as the first, whoever wrote them."""
    fields = chain.Entry(block[: block.find(b"\n") + 1]).fields
    members = _members(fields)
    if not members or "flags" in fields and not isinstance(fields["flags"], list) or max(members) < "prev_hash":
        return None
    if "flags" in members:
        members["flags"] = rb'"flags":\[\]'
    before = b"".join(member + b"," for key, member in members.items() if key < "hash")
    between = b"".join(member + b"," for key, member in members.items() if "hash" < key < "prev_hash")
    after = b",".join(member for key, member in members.items() if key > "prev_hash")
    # Any 64 bytes will do for a hash here: it is accepted only if it equals one that we computed.
    shape = rb'(\{%b)"hash":"(.{64})",(%b)"prev_hash":"(.{64})",(%b\})' % (before, between, after)
    return shape if block.startswith(b'{"%b":' % min(*members, "hash").encode()) else None


def _members(fields: common.Json) -> dict[str, bytes] | None:
    members = {}
    for key, value in sorted(fields.items()):
        if len(fields) > 20 or not (key.isascii() and key.isidentifier()):
            return None
        if isinstance(value, dict):
            inner = _members(value)
            if inner is None:
                return None
            pattern = rb"\{%b\}" % b",".join(inner.values())
        elif isinstance(value, list):
            pattern = rb"\[(?:%b(?:,%b)*)?\]" % (_STRING, _STRING)
        else:
            pattern = _STRING if isinstance(value, str) else _SCALAR
        members[key] = b'"%b":%b' % (key.encode(), pattern)
    return members
