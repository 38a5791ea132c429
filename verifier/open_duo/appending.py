"""Add entries to a store. Only its end is read, so the cost does not grow with the store."""

from __future__ import annotations

import os

from . import chain, common, files, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO


class Appended:
    def __init__(self, head: str, number: int, torn_line_kept_in: str | None) -> None:
        self.head, self.number, self.count, self.torn_line_kept_in = head, number, 0, torn_line_kept_in

    def sealed(self, contents: Iterable[common.Json]) -> Iterator[bytes]:
        now = times.write(times.now())
        for content in contents:
            self.number, self.count = self.number + 1, self.count + 1
            line, self.head = chain.seal({"ts": now, "flags": [], **content, "id": f"e{self.number}"}, self.head)
            if len(line) > chain.MAX_LINE_BYTES:
                raise common.Error(f"new entry {self.count} is over the limit of 16 MiB a line. Nothing was added.")
            yield line

    def as_json(self) -> common.Json:
        first, last = (f"e{self.number - self.count + 1}", f"e{self.number}") if self.count else (None, None)
        return {"appended": self.count, "first_id": first, "last_id": last, "torn_line": self.torn_line_kept_in}

    def notes(self) -> list[str]:
        kept = self.torn_line_kept_in
        return [f"The store ended in a line cut short by an earlier fault. It is kept in {kept}."] if kept else []


def open_store(path: str) -> files.Appender:
    os.makedirs(os.path.dirname(path) or ".", 0o700, exist_ok=True)
    return files.Appender(path, create=True)


def append(store: files.Appender, contents: Iterable[common.Json]) -> Appended:
    """Give each content an id and its hashes, and add them all or none. The caller holds the lock throughout."""
    start, line = last_line(store, store.size())
    torn_start, torn = (start, line) if chain.is_torn(line) else (0, b"")
    if torn:
        start, line = last_line(store, start)
    last = chain.Entry(line) if line else None
    if last and not last.sound:
        raise common.Error(
            f"{store.path}: the last line, at byte {start + 1:,}, is not a sound entry: "
            f"{last.malformed or 'it does not match its hash'}. Nothing was added.",
            "If this is the store, set that line aside with quarantine.py and your last checkpoint.",
        )
    # Another writer's ids cost one scan, so that none of ours is reused.
    number = (chain.id_number(last.id) or highest_id_number(store.file)) if last else 0

    kept_in = None
    if torn:
        kept_in = files.unused_name(f"{store.path}.torn")
        files.write_new(kept_in, os.pread(store.file.fileno(), store.size() - torn_start, torn_start), files.PRIVATE)
        os.ftruncate(store.file.fileno(), torn_start)
    appended = Appended(last.hash if last else chain.GENESIS, number, kept_in)
    store.append(appended.sealed(contents))
    return appended


def last_line(store: files.Appender, end: int) -> tuple[int, bytes]:
    """The last line before `end` that is not blank, and where it starts."""
    span = 1 << 12
    while True:
        offset = max(end - span, 0)
        data = os.pread(store.file.fileno(), end - offset, offset)
        content_end = len(data.rstrip(chain.WHITESPACE))
        start = data.rfind(b"\n", 0, content_end) + 1
        line = data[start : data.find(b"\n", content_end) + 1 or None]
        if len(line) > chain.MAX_LINE_BYTES or span > 4 * chain.MAX_LINE_BYTES:
            raise common.Error(f"{store.path}: the last line is over the limit of 16 MiB. Nothing was added.")
        if start or not offset:
            line = line if offset + start else line.removeprefix(common.BOM)
            return offset + start, b"" if chain.is_blank(line) else line
        span *= 8


def highest_id_number(store: BinaryIO) -> int:
    return max(map(chain.highest_id_number, files.blocks(store, 1 << 18, chain.MAX_LINE_BYTES)), default=0)
