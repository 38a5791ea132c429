"""What changed between two snapshots of a path, line by line."""

from __future__ import annotations

import io

from .. import common
from . import snapshots
from .snapshots import Snapshot

LARGEST_ALIGNED = 1_000_000  # lines before times lines after; difflib can take time in proportion to that


def lines_of(snapshot: Snapshot) -> list[bytes]:
    return io.BytesIO(snapshot.data if snapshot.kind == snapshots.FILE else b"").readlines()


def bare(line: bytes) -> bytes:
    """A line as it is compared: a new indent or line end does not make it another."""
    return line.removeprefix(common.BOM).strip()


def new_lines(before: Snapshot, after: Snapshot) -> list[bytes]:
    """The bare lines of `after` that stand nowhere in `before`. A blank line is never new."""
    old = {b"", *map(bare, lines_of(before))}
    return [line for line in dict.fromkeys(map(bare, lines_of(after))) if line not in old]


def as_text(line: bytes) -> str:
    return line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="surrogateescape")


def word_for(before: Snapshot, after: Snapshot) -> str:
    return "added" if before.kind == snapshots.GONE else "removed" if after.kind == snapshots.GONE else "modified"


def describe(before: Snapshot, after: Snapshot) -> list[str]:
    """Rows for a person. Each row of a file's own text has a bar before it."""
    rows = []
    for word, snapshot in (("was", before), ("is now", after)):
        if snapshot.kind == snapshots.LINK:
            rows.append(f"    {word} a link to {as_text(snapshot.data)}")
    if snapshots.DIGEST in (before.kind, after.kind):
        return [*rows, "    known by its digest only, so there is no text to show"]
    if before.kind == after.kind == snapshots.FILE and before.mode != after.mode:
        rows.append(f"    mode {before.mode:03o} is now {after.mode:03o}")
    old, new = ([as_text(line) for line in lines_of(snapshot)] for snapshot in (before, after))
    if old == new:
        return rows + ["    only line ends changed"] * (lines_of(before) != lines_of(after))
    return rows + _diff(old, new)


def _diff(old: list[str], new: list[str]) -> list[str]:
    start = next((i for i, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new)))
    shared_end = zip(reversed(old[start:]), reversed(new[start:]))
    end = next((i for i, (a, b) in enumerate(shared_end) if a != b), min(len(old), len(new)) - start)
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    edits = [("replace", 0, len(removed), 0, len(added))]
    if 0 < len(removed) * len(added) <= LARGEST_ALIGNED:
        import difflib

        edits = [edit for edit in difflib.SequenceMatcher(None, removed, added).get_opcodes() if edit[0] != "equal"]
    rows = []
    for _, old_from, old_to, new_from, new_to in edits:
        rows.append(f"    at line {start + new_from + 1}:")
        rows += [f"  - | {line}" for line in removed[old_from:old_to]]
        rows += [f"  + | {line}" for line in added[new_from:new_to]]
    return rows
