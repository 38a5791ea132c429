"""Which quarantined entries return, and what must be taken out of a snapshot before it does."""

from __future__ import annotations

from . import chain, common
from .memory import changes, snapshots
from .memory.snapshots import History, Snapshot
from .quarantine_folder import UNVERIFIED, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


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

    def __contains__(self, record: Record) -> bool:
        chosen = record.line in self._single_lines or any(start <= record.line <= end for start, end in self._ranges)
        return chosen and record.reason == UNVERIFIED


class Scrubber:
    """Shown every quarantined snapshot in order, it knows which lines the bad ones added to each file."""

    def __init__(self, clean: History) -> None:
        self._clean = clean
        self._previous: dict[str, Snapshot] = {}
        self._bad_lines: dict[str, set[bytes]] = {}
        self.taken_out: dict[str, dict[bytes, None]] = {}  # by path, in the order met
        self.deleted_by_bad: dict[str, list[bytes]] = {}

    def see(self, snapshot: Snapshot, is_bad: bool) -> None:
        if is_bad:
            before = self._previous.get(snapshot.path) or self._clean.latest(snapshot.path)
            bad_lines = self._bad_lines.setdefault(snapshot.path, set())
            deleted = [line for line in changes.new_lines(snapshot, before) if line not in bad_lines]
            self.deleted_by_bad.setdefault(snapshot.path, []).extend(deleted)
            bad_lines.update(changes.new_lines(before, snapshot))
        self._previous[snapshot.path] = snapshot

    def scrubbed(self, snapshot: Snapshot) -> Snapshot | None:
        """The snapshot without the bad lines, or None if it has none."""
        bad_lines = self._bad_lines.get(snapshot.path)
        lines = changes.lines_of(snapshot) if bad_lines else []
        found = [text for line in lines if bad_lines and (text := changes.bare(line)) in bad_lines]
        if not found:
            return None
        if b"\0" in snapshot.data:
            raise common.Error(f"{snapshot.path} is not UTF-8 or a like text, so lines cannot be cut from it safely.")
        self.taken_out.setdefault(snapshot.path, {}).update(dict.fromkeys(found))
        gone = set(found)
        data = b"".join(line for line in lines if changes.bare(line) not in gone)
        return Snapshot(snapshot.path, snapshots.FILE, data, mode=snapshot.mode)
