"""Which quarantined entries return, and what must be taken out of a snapshot before it does."""

from __future__ import annotations

import re

from . import chain, common
from .memory import changes, snapshots
from .memory.snapshots import History, Snapshot
from .quarantine_folder import UNVERIFIED, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    LinesByPath = dict[str, dict[bytes, None]]  # each line once, in the order met

# A rule or a code fence says nothing by itself, and later notes need theirs.
_ONLY_MARKUP = re.compile(rb"[-=*_|:#>{}\[\] ]+|(```+|~~~+)[a-z]{0,10}")

_TAKEN_OUT = "From a bad entry, so not readmitted to {}:", "-"
_STAY_DELETED = "Deleted from {} by a bad entry. Later snapshots lack these, so write them again if need be:", " "
_COME_BACK = "Deleted from {} by a bad entry, so a restore puts these back. If one is bad too, take it out next:", "+"
_CARRIED = (
    "Added to {} by entries not in --ids, and back within a later snapshot. If one is bad, take it out next:",
    "+",
)


class Choice:
    """Ids, and ranges FIRST..LAST in the order of the quarantine. Either end of a range may be left open."""

    def __init__(self, items: list[str], records: Iterable[Record]) -> None:
        ends = [item.partition("..")[::2] if ".." in item else (item, item) for item in items]
        lines: dict[str | None, list[int]] = {entry_id: [] for pair in ends for entry_id in pair if entry_id}
        singles, self.highest_number = set(items), 0
        for record in records:
            self.highest_number = max(self.highest_number, chain.highest_id_number(record.raw))
            if record.id in lines:
                if record.id in singles and record.reason != UNVERIFIED:
                    raise common.Error(f"--ids: {record.id} is {record.reason}, so it never returns. Leave it out.")
                lines[record.id].append(record.line)
        for entry_id, found in lines.items():
            if not found:
                raise common.Error(f'--ids: no quarantined entry has the id "{entry_id}", or its line is malformed.')
            if entry_id in singles and len(found) > 1:
                raise common.Error(f"--ids: lines {found[0]} and {found[1]} both have the id {entry_id}. Leave it out.")

        self._single_lines = {lines[item][0] for item in items if ".." not in item}
        self._ranges = []
        for item, (first, last) in zip(items, ends):
            start, end = lines[first][0] if first else 0, lines[last][-1] if last else float("inf")
            if start > end:
                raise common.Error(f"--ids: {item} runs backwards; write {last}..{first}.")
            self._ranges += [(start, end)] * (".." in item)

    def includes(self, record: Record, entry: chain.Entry) -> bool:
        """Chaining an entry anew would hide that it fails its own hash, so only naming it brings such a one back."""
        in_range = entry.sound and any(start <= record.line <= end for start, end in self._ranges)
        return record.reason == UNVERIFIED and (in_range or record.line in self._single_lines)


class Scrubber:
    """Shown every quarantined snapshot in order, it knows which lines the bad ones added to each file."""

    def __init__(self, clean: History) -> None:
        self._clean = clean
        self._previous: dict[str, Snapshot] = {}
        self._bad_lines: dict[str, set[bytes]] = {}
        self._bad_anywhere: set[bytes] = set()  # a line can be copied to another file, or its file renamed
        self._returned: dict[str, Snapshot] = {}
        self.taken_out: LinesByPath = {}
        self._deleted_by_bad: LinesByPath = {}
        self._added_by_unchosen: LinesByPath = {}

    def see(self, snapshot: Snapshot, is_bad: bool, is_chosen: bool) -> None:
        bad_lines = self._bad_lines.setdefault(snapshot.path, set())
        if not is_chosen or self._bad_anywhere:
            before = self._previous.get(snapshot.path) or self._clean.latest(snapshot.path)
            added = [line for line in changes.new_lines(before, snapshot) if not _ONLY_MARKUP.fullmatch(line)]
            if is_bad:
                deleted = [line for line in changes.new_lines(snapshot, before) if line not in bad_lines]
                _note(self._deleted_by_bad, snapshot.path, deleted)
                bad_lines.update(added)
                # Only what could be a sentence: files share short lines, such as front matter, by chance.
                self._bad_anywhere.update(line for line in added if len(line.split()) > 2 or not line.isascii())
            else:
                bad_lines.update(self._bad_anywhere.intersection(added))
                if not is_chosen:
                    _note(self._added_by_unchosen, snapshot.path, added)
        self._previous[snapshot.path] = snapshot
        if is_chosen:
            self._returned[snapshot.path] = snapshot

    def scrubbed(self, snapshot: Snapshot) -> Snapshot | None:
        """The snapshot last seen, without the bad lines, or None if it has none."""
        bad_lines = self._bad_lines[snapshot.path]
        lines = changes.lines_of(snapshot) if bad_lines else []
        found = [text for text in map(changes.bare, lines) if text in bad_lines]
        if not found:
            return None
        if b"\0" in snapshot.data:
            raise common.Error(
                f"{snapshot.path} holds bad lines, and they cannot be cut safely from UTF-16 or binary data.",
                "Leave its later snapshots out of --ids.",
            )
        _note(self.taken_out, snapshot.path, found)
        data = b"".join(line for line in lines if changes.bare(line) not in bad_lines)
        self._returned[snapshot.path] = Snapshot(snapshot.path, snapshots.FILE, data, mode=snapshot.mode)
        return self._returned[snapshot.path]

    def rows(self) -> list[str]:
        """For a person: each line whose fate the choice of ids does not make plain."""
        rows = []
        for path in sorted({*self.taken_out, *self._deleted_by_bad, *self._added_by_unchosen}):
            clean = self._clean.latest(path)
            final = self._returned.get(path) or clean
            stays, unvouched = set(map(changes.bare, changes.lines_of(final))), set(changes.new_lines(clean, final))
            deleted = self._deleted_by_bad.get(path, {})
            groups = {
                _TAKEN_OUT: list(self.taken_out.get(path, ())),
                _STAY_DELETED: [line for line in deleted if line not in stays],
                _COME_BACK: [line for line in deleted if line in stays],
                _CARRIED: [line for line in self._added_by_unchosen.get(path, ()) if line in unvouched],
            }
            for (heading, mark), lines in groups.items():
                rows += [heading.format(path)] * bool(lines)
                rows += [f"  {mark} | {changes.as_text(line)}" for line in lines]
        return rows


def _note(lines_by_path: LinesByPath, path: str, lines: list[bytes]) -> None:
    lines_by_path.setdefault(path, {}).update(dict.fromkeys(lines))
