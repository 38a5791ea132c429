"""Entries and memory files as text for a person. What an agent wrote always stands behind a bar."""

from __future__ import annotations

import os

from .. import chain, common, display, times
from . import changes, places, snapshots
from .snapshots import History, RecordedRoot, Snapshot
from .survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MOST_LINES_A_FILE = 20
_IN_HEADING = {"id", "ts", "source", "flags", "text", "was_id", "was_hash", "reset", "scrubbed"}


def holds(text: str, wanted: str) -> bool:
    """In any letter case, and also as the page shows it, so that <U+202E> can be searched for."""
    return wanted.casefold() in text.casefold() or "<" in wanted and wanted in display.visible(text)


class Item:
    """One line of a store or a quarantine, with the snapshot that it follows if it is a capture."""

    def __init__(self, line: int, raw: bytes, entry: chain.Entry, notes: list[str], history: History) -> None:
        self.line, self.raw, self.entry, self.notes = line, raw, entry, notes
        self.capture = snapshots.from_fields(entry.fields)
        self.before = history.latest(self.capture.path) if isinstance(self.capture, Snapshot) else None
        if self.capture:
            history.write(raw)

    def added_lines(self) -> list[str]:
        if isinstance(self.capture, Snapshot) and self.before:
            return list(map(changes.as_text, changes.new_lines(self.before, self.capture)))
        return [] if self.capture else self._own_text().splitlines()

    def brings_in(self, wanted: str) -> bool:
        if isinstance(self.capture, Snapshot) and self.before:
            was, now = (holds(changes.as_text(snapshot.data), wanted) for snapshot in (self.before, self.capture))
            return now and (not was or any(holds(line, wanted) for line in self.added_lines()))
        return not self.capture and holds(self._own_text(), wanted)

    def _own_text(self) -> str:
        """With every field that the heading leaves out, since a reader of the store would see those too."""
        if self.entry.malformed:
            return changes.as_text(self.raw)
        text = self.entry.fields.get("text", "")
        others = {key: value for key, value in self.entry.fields.items() if key not in _IN_HEADING}
        return str(text) + (f"\n{common.canonical(others).decode()}" if others else "")

    def rows(self) -> list[str]:
        fields = self.entry.fields
        about = [self.entry.id or "(no id)", *(str(fields[key]) for key in ("ts", "source") if key in fields)]
        notes = self.notes + [f"flags: {', '.join(self.entry.flags)}"] * bool(self.entry.flags)
        notes += [f"was {fields['was_id']}"] if "was_id" in fields else []
        heading = "  ".join([f"line {self.line}", *(f"[{note}]" for note in notes), *about])
        if isinstance(self.capture, RecordedRoot):
            kept = sum(place.kept for place in self.capture.places)
            return [heading, f"    {display.count(kept, 'place')} recorded for {self.capture.path}"]
        if self.capture and self.before:
            change = f"    {changes.word_for(self.before, self.capture)}: {self.capture.path}"
            return [heading, change, *changes.describe(self.before, self.capture)]
        return [heading, *(f"    | {line}" for line in self._own_text().replace("\r\n", "\n").split("\n"))]


class Listing:
    """The memory files on disk, newest first, with their hidden characters or the lines that hold `wanted`."""

    def __init__(self, survey: Survey, wanted: str | None) -> None:
        self.survey, self.wanted, self.marked = survey, wanted, 0

    def rows(self) -> Iterator[str]:
        changed = {path: os.lstat(path).st_ctime for path in self.survey.found}  # unlike mtime, it cannot be set
        for path in sorted(changed, key=lambda path: (-changed[path], path)):
            snapshot = self.survey.snapshot(path, with_bytes=places.is_markdown(path))
            marks = list(self._marks(snapshot)) if snapshot else []
            self.marked += bool(marks)
            if marks or not self.wanted:
                yield f"{times.write(times.at(changed[path]))}  {path}{self._remark(snapshot)}"
                yield from marks[:MOST_LINES_A_FILE]
                if len(marks) > MOST_LINES_A_FILE:
                    yield f"    and {len(marks) - MOST_LINES_A_FILE:,} more lines"

    def _remark(self, snapshot: Snapshot | None) -> str:
        if snapshot and snapshot.kind == snapshots.LINK:
            return f"  (a link to {changes.as_text(snapshot.data)})"
        return "" if snapshot and snapshot.kind == snapshots.FILE else "  (not searched: over 8 MiB, or not Markdown)"

    def _marks(self, snapshot: Snapshot) -> Iterator[str]:
        for number, raw in enumerate(changes.lines_of(snapshot), 1):
            line = changes.as_text(raw.removeprefix(common.BOM) if number == 1 else raw)
            if self.wanted:
                if holds(line, self.wanted):
                    yield f"    line {number} | {line}"
            elif hidden := display.hidden_characters(line):
                yield f"    line {number}, {display.count(len(hidden), 'hidden character')} | {line}"
