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
_IN_HEADING = {"id", "ts", "source", "flags", "was_id"}


def holds(text: str, wanted: str) -> bool:
    """Also as the page shows it, so that <U+202E> can be found."""
    return _folded(wanted) in _folded(text) or "<" in wanted and wanted in display.visible(text)


def _folded(text: str) -> str:
    """Without letter case, line wrapping or the NULs of UTF-16."""
    return " ".join(text.replace("\0", "").casefold().split())


class Item:
    """One line of a store or a quarantine, with the snapshot that it follows if it is a capture."""

    def __init__(self, line: int, raw: bytes, entry: chain.Entry, notes: list[str], history: History) -> None:
        self.line, self.raw, self.entry, self.notes = line, raw, entry, notes
        self.capture = snapshots.from_fields(entry.fields)
        self.before = history.latest(self.capture.path) if isinstance(self.capture, Snapshot) else None
        self.places_before = history.roots.get((self.capture.kind, self.capture.path)) if self.capture else None
        if self.capture:
            history.write(raw)

    def added_lines(self) -> list[str]:
        if isinstance(self.capture, Snapshot) and self.before:
            return list(map(changes.as_text, changes.new_lines(self.before, self.capture)))
        return self._other_text().splitlines()

    def brings_in(self, wanted: str) -> bool:
        if isinstance(self.capture, Snapshot) and self.before and holds(changes.as_text(self.capture.data), wanted):
            was_there = holds(changes.as_text(self.before.data), wanted)
            if not was_there or holds(" ".join(self.added_lines()), wanted):
                return True
        source = "" if self.capture else str(self.entry.fields.get("source", ""))
        return holds(self._other_text(), wanted) or holds(source, wanted)

    def _other_text(self) -> str:
        """All that the heading and the capture leave out, since a reader of the store would see that too."""
        if self.entry.malformed:
            return changes.as_text(self.raw)
        others = {key: value for key, value in self.entry.fields.items() if key not in _IN_HEADING}
        if chain.is_digest(str(others.get("was_hash"))):
            del others["was_hash"]
        if self.capture:
            shown = self.capture.as_content()
            others = {key: value for key, value in others.items() if (key, value) not in shown.items()}
        text = str(others.pop("text", ""))
        return "\n".join(filter(None, [text, common.canonical(others).decode() if others else ""]))

    def rows(self) -> list[str]:
        fields = self.entry.fields
        about = [self.entry.id or "(no id)", *(str(fields[key]) for key in ("ts", "source") if key in fields)]
        notes = self.notes + [f"flags: {', '.join(self.entry.flags)}"] * bool(self.entry.flags)
        notes += [f"was {fields['was_id']}"] if "was_id" in fields else []
        heading = "  ".join([f"line {self.line}", *(f"[{note}]" for note in notes), *about])
        rows = [heading]
        if isinstance(self.capture, RecordedRoot):
            kept = sum(place.kept for place in self.capture.places)
            rows.append(f"    {display.count(kept, 'place')} recorded for {self.capture.path}")
            known = {place.key for place in (self.places_before or self.capture).places}
            rows += [f"    new place: {p.path}" for p in self.capture.places if p.kept and p.key not in known]
        elif self.capture and self.before:
            rows.append(f"    {changes.word_for(self.before, self.capture)}: {self.capture.path}")
            rows += changes.describe(self.before, self.capture)
        if text := self._other_text():
            rows += [f"    | {line}" for line in text.replace("\r\n", "\n").split("\n")]
        return rows


def uncaptured_lines_hold(wanted: str, survey: Survey, history: History) -> bool:
    """Is the text on disk where the store does not have it yet?"""
    return any(
        holds(changes.as_text(b" ".join(changes.new_lines(history.latest(path), survey.snapshot(path)))), wanted)
        for path in survey.found
    )


class Listing:
    """The memory files on disk, newest first, with their hidden characters or the lines that hold `wanted`."""

    def __init__(self, survey: Survey, wanted: str | None) -> None:
        self.survey, self.wanted, self.marked = survey, wanted, 0

    def rows(self) -> Iterator[str]:
        paths = (path for path, is_link in self.survey.found.items() if is_link or not os.path.isdir(path))
        changed = {path: os.lstat(path).st_ctime for path in paths}  # unlike mtime, it cannot be set
        for path in sorted(changed, key=lambda path: (-changed[path], path)):
            snapshot = self.survey.snapshot(path, with_bytes=places.is_markdown(path))
            marks = list(self._marks(snapshot))
            if self.wanted and not marks and holds(changes.as_text(snapshot.data), self.wanted):
                marks = ["    the text runs over more than one line"]
            self.marked += bool(marks)
            if marks or not self.wanted:
                yield f"{times.write(times.at(changed[path]))}  {path}{self._remark(snapshot)}"
                yield from marks[:MOST_LINES_A_FILE]
                if len(marks) > MOST_LINES_A_FILE:
                    yield f"    and {len(marks) - MOST_LINES_A_FILE:,} more lines"

    def _remark(self, snapshot: Snapshot) -> str:
        if snapshot.kind == snapshots.LINK:
            return f"  (a link to {changes.as_text(snapshot.data)})"
        return "" if snapshot.kind == snapshots.FILE else "  (not searched: over 8 MiB, or not Markdown)"

    def _marks(self, snapshot: Snapshot) -> Iterator[str]:
        for number, raw in enumerate(changes.lines_of(snapshot), 1):
            line = changes.as_text(raw.removeprefix(common.BOM) if number == 1 else raw)
            if self.wanted:
                if holds(line, self.wanted):
                    yield f"    line {number} | {line}"
            elif hidden := display.hidden_characters(line):
                yield f"    line {number}, {display.count(len(hidden), 'hidden character')} | {line}"
