"""The used-nonces file: one nonce a line, and # starts a comment. Nothing unreadable passes for "none used"."""

from __future__ import annotations

import os
import re

from . import common, display, files
from .mandate import NONCE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_LONGEST_LINE = 16 * common.MIB
# A CR inside a comment is refused: with CR line ends, one comment would swallow every nonce after it.
_BAD_LINE = rb"\n(?![ \t]*(?:%b[ \t]*)?(?:#[^\r\n]*)?\r?\n)(?=.)" % NONCE.encode()


def require_file(path: str) -> None:
    if not os.path.exists(path):
        raise common.Error(
            f"{path}: no such file, and a missing file is never taken for an empty one.",
            f"Check the path. Only if no nonce has ever been used, create it: touch {display.shell_word(path)}",
        )


def is_used(nonce: str | None, file: BinaryIO, path: str) -> bool:
    """Checks the whole file, even with no nonce to look for."""
    used, lines_before = False, 0
    for block in files.blocks(file, 1 << 18, _LONGEST_LINE):
        if len(block) > _LONGEST_LINE:
            raise common.Error(f"{path}: a line is over the limit of 16 MiB; expected one nonce a line.")
        lines = b"\n%b\n" % (block if lines_before else block.removeprefix(common.BOM))
        if bad := re.search(_BAD_LINE, lines):
            number = lines_before + lines.count(b"\n", 0, bad.end())
            raise common.Error(f"{path}: line {number}: {_why_bad(lines[bad.end() :].splitlines(keepends=True)[0])}")
        if nonce and nonce.encode() in lines:
            used = used or bool(re.search(rb"\n[ \t]*%b[\s#]" % re.escape(nonce.encode()), lines))
        lines_before += block.count(b"\n")
    return used


def _why_bad(line: bytes) -> str:
    if b"\0" in line:
        return "found UTF-16 text or binary data; save the file as UTF-8."
    if line.endswith(b"\r"):
        return "found a line that ends in CR alone; save the file with LF or CRLF line ends."
    found = display.shorten(line.decode(errors="replace").strip(), 60)
    return f'found "{found}"; expected one nonce (1 to 128 of A-Z a-z 0-9 . _ : -), a # comment, or both.'


def line(nonce: str, details: common.Json) -> bytes:
    """ASCII, so that a line cut short by a kill is still a nonce, or part of one, and a comment."""
    return b"%b # %b\n" % (nonce.encode(), common.canonical_ascii(details))
