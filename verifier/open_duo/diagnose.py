"""Name what happened to a store that failed its check: one finding for one change, at its place.

The store is first reduced to pieces, so that a sound stretch of any length takes the memory of three entries. The
chain is then followed from piece to piece by its links, not by file order. Pieces met out of order were reordered,
pieces never met were inserted, and where no link leads on, the entry count tells a deletion from a rewrite.
"""

from __future__ import annotations

import io
from hashlib import sha256

from . import chain, common, display, scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from .checkpoint import Checkpoint

MOST_FINDINGS = 100
MOST_PIECES = 20_000
MOST_BRANCHES = 8


class Piece:
    """One line, or several sound entries that each follow the one before."""

    def __init__(self, line: int, position: int, content: bytes) -> None:
        entry = chain.Entry(content)
        self.line, self.position, self.count = line, position, 1
        self.id, self.malformed, self.sound = entry.id, entry.malformed, entry.sound
        self.torn = bool(entry.malformed) and chain.is_torn(content)
        self.prev = "" if entry.malformed else chain.link(entry.prev_hash)
        # If only its "hash" was edited, the next entry still points at the computed one.
        self.hashes = set() if entry.malformed else {entry.hash, entry.computed_hash}

    def follows(self, other: Piece) -> bool:
        return self.sound and other.sound and self.prev in other.hashes

    def finding(self, kind: str, message: str) -> common.Json:
        name = f"entry {display.shorten(self.id, 40)}" if self.id else "this line"
        return {"kind": kind, "line": self.line, "id": self.id, "message": message.replace("{it}", name)}


def findings(store: BinaryIO, path: str, checkpoint: Checkpoint | None) -> list[common.Json]:
    """Never empty. Without a checkpoint, only the chain itself is judged."""
    pieces, whole = _read_pieces(store, path, checkpoint)
    found = list(_Chain(pieces, checkpoint, whole).findings())
    if not found:
        found = [{"line": None, "id": None, **_sound_but_different(store, pieces, checkpoint)}]
    return sorted(found, key=lambda finding: finding["line"] or float("inf"))[:MOST_FINDINGS]


def _read_pieces(store: BinaryIO, path: str, checkpoint: Checkpoint | None) -> tuple[list[Piece], bool]:
    """The pieces that bear on the checkpoint, and whether that is all of them."""
    head, count = (checkpoint.head, checkpoint.count) if checkpoint else ("", float("inf"))
    pieces: list[Piece] = []
    first_later = 0
    try:
        for piece in _pieces(store, head, count):
            # Keep the first and last entry of a stretch, and the checkpoint's last, apart; merge those between.
            if len(pieces) >= 3 and piece.follows(pieces[-1]):
                first, middle, last = pieces[-3:]
                at_an_end = head in middle.hashes | last.hashes or count in (last.position, last.position - 1)
                if last.follows(middle) and middle.follows(first) and not at_an_end:
                    middle.count, middle.hashes = middle.count + last.count, pieces.pop().hashes
            pieces.append(piece)
            if piece.position >= count and piece.sound and head in piece.hashes:
                return pieces, True
            if piece.position >= count and head == piece.prev and not first_later:
                first_later = len(pieces)  # unless the head itself still comes, right behind it
            elif first_later or len(pieces) > MOST_PIECES:
                break
    except _Overlong as overlong:
        if not pieces or pieces[-1].position + pieces[-1].count <= count:
            raise scan.too_long(path, overlong.args[0]) from None
    if first_later:
        return pieces[:first_later], True
    whole = len(pieces) <= MOST_PIECES or pieces[-1].position >= count
    return [piece for piece in pieces if piece.position <= count], whole


class _Overlong(Exception):
    """The number of a line that is past the limit."""


def _pieces(store: BinaryIO, head: str, count: float) -> Iterator[Piece]:
    line = position = 0
    for block, run in scan.checked_blocks(store):
        lines = io.BytesIO(scan.without_bom(block, line + 1)).readlines()
        rows = [(number, row) for number, row in enumerate(lines, line + 1) if not chain.is_blank(row)]
        line += len(lines)
        # Of a sound block, three entries say it all, unless the checkpoint ends in it.
        if run and len(rows) > 3 and not (head and head.encode() in block) and not 0 <= count - position <= len(rows):
            first, middle, last = (Piece(rows[i][0], position + i + 1, rows[i][1]) for i in (0, 1, len(rows) - 1))
            middle.count, middle.hashes = len(rows) - 2, {last.prev}
            yield from (first, middle, last)
        else:
            for index, (number, row) in enumerate(rows):
                if len(row) > chain.MAX_LINE_BYTES:
                    raise _Overlong(number)
                yield Piece(number, position + index + 1, row)
        position += len(rows)


class _Chain:
    """The pieces in the order of their links."""

    def __init__(self, pieces: list[Piece], checkpoint: Checkpoint | None, whole: bool) -> None:
        self.pieces, self.checkpoint, self.whole = pieces, checkpoint, whole
        self.head = checkpoint.head if checkpoint else ""
        self.by_prev: dict[str, list[int]] = {}
        for index, piece in enumerate(pieces):
            self.by_prev.setdefault(piece.prev, []).append(index)
        self.order: list[int] = []
        self.gaps: list[tuple[Piece | None, Piece]] = []  # where no link led on: the pieces on either side
        self.reached_head = self._follow()
        self._before_a_gap = {before for before, _ in self.gaps}

    def _leads_on(self, piece: Piece) -> bool:
        return self.head in piece.hashes or not piece.hashes.isdisjoint(self.by_prev)

    def _follow(self) -> bool:
        unmet = {prev: list(indexes) for prev, indexes in self.by_prev.items()}
        hashes, at, furthest = {chain.GENESIS}, -1, -1
        while self.head not in hashes:
            linked = [index for digest in hashes for index in unmet.get(digest, [])[:MOST_BRANCHES]]
            if linked:
                # At a fork, the true branch is the sound one that leads on.
                at = min(
                    linked, key=lambda i: (not self.pieces[i].sound, not self._leads_on(self.pieces[i]), i < at, i)
                )
            elif furthest + 1 < len(self.pieces):
                self.gaps.append((self.pieces[at] if self.order else None, self.pieces[furthest + 1]))
                at = furthest + 1
                if self.head and self.pieces[at].prev == self.head:  # the first later entry vouches for the head
                    return True
            else:
                return False
            unmet[self.pieces[at].prev].remove(at)
            self.order.append(at)
            hashes, furthest = self.pieces[at].hashes, max(furthest, at)
        return True

    def findings(self) -> Iterator[common.Json]:
        count = sum(self.pieces[index].count for index in self.order)
        missing = self.checkpoint.count - count if self.checkpoint else 0
        yield from self._damaged_lines()
        yield from self._reordered()
        yield from self._at_gaps(missing if self.reached_head else None)
        if self.checkpoint and self.whole and not self.reached_head:
            yield from self._at_end(self.checkpoint.count)

    def _damaged_lines(self) -> Iterator[common.Json]:
        met = set(self.order)
        for index, piece in enumerate(self.pieces[: max(self.order, default=-1) + 1]):
            if piece.torn:
                continue
            if piece.malformed:
                yield piece.finding("malformed", piece.malformed)
            elif index not in met:
                if index - 1 in met or not (index and piece.follows(self.pieces[index - 1])):
                    yield piece.finding("inserted", "{it} is no part of the chain, which goes on without it")
            elif not piece.sound:
                yield piece.finding("rewritten", "{it} no longer matches its hash")

    def _reordered(self) -> Iterator[common.Json]:
        in_file_order, start, furthest = sorted(self.order), 0, -1
        for step, index in enumerate(self.order):
            furthest = max(furthest, index)
            if furthest == in_file_order[step]:  # all met so far stand before all that are still to come
                if step > start:
                    belongs_here = self.pieces[self.order[start]]
                    message = f"{{it}} stands where the entry now at line {belongs_here.line} belongs"
                    yield self.pieces[in_file_order[start]].finding("reordered", message)
                start = step + 1

    def _at_gaps(self, missing: int | None) -> Iterator[common.Json]:
        """`missing` is how many entries short the chain is, where the checkpoint's head was found to count from."""
        gaps = [(before, after) for before, after in self.gaps if not (after.malformed or before and before.malformed)]
        skips = [
            chain.id_number(after.id) - chain.id_number(before.id if before else None) > 1 for before, after in gaps
        ]
        for (before, after), ids_skip in zip(gaps, skips):
            suspect = not after.sound or bool(before and not before.sound)
            if missing is None:
                deleted = ids_skip
            else:
                deleted = missing > 0 and (ids_skip or not any(skips) and (not suspect or len(self.gaps) == 1))
            if deleted:
                yield after.finding("deleted", "the entry that {it} follows is gone")
            elif suspect or self._stands_alone(after):
                continue  # that line has a finding of its own
            elif before and missing is not None and missing < 0:
                yield before.finding("inserted", "{it} is no part of the chain, which goes on without it")
            else:
                yield (before or after).finding("rewritten", "{it} has a new hash, or a neighbour of it is gone")

    def _stands_alone(self, piece: Piece) -> bool:
        """After a gap, and no link leads on from it either: it replaced the entry that stood there."""
        is_last = self.checkpoint and not self.reached_head and piece is self.pieces[self.order[-1]]
        return bool(is_last) or piece in self._before_a_gap

    def _at_end(self, count: int) -> Iterator[common.Json]:
        last = self.pieces[-1] if self.pieces else None
        present = last.position + last.count - 1 - last.torn if last else 0
        if last and last.torn:
            yield last.finding(
                "truncated", f"the store ends in mid-line, after {present:,} of {display.entries(count)}"
            )
        elif last and last.malformed:
            return
        elif present < count:
            message = f"the store ends after {present:,} of the checkpoint's {display.entries(count)}"
            yield {"kind": "truncated", "line": last.line + 1 if last else 1, "id": None, "message": message}
        elif last and last.sound and self.gaps and self.gaps[-1][1] is last:
            yield last.finding("rewritten", "{it} is not the entry that the checkpoint ends with")
        elif last and last.sound:
            yield {"line": None, "id": None, **_RECHAINED}


_RECHAINED = {
    "kind": "rechained",
    "message": "the chain holds, but not with the checkpoint's head at its count: entries were changed and hashed "
    "anew, or the checkpoint was changed or is another store's",
}


def _sound_but_different(store: BinaryIO, pieces: list[Piece], checkpoint: Checkpoint | None) -> dict[str, str]:
    if checkpoint is None:
        return {"kind": "rewritten", "message": "the chain does not hold"}
    if not any(piece.position == checkpoint.count and checkpoint.head in piece.hashes for piece in pieces):
        return _RECHAINED
    return {
        "kind": "reformatted",
        "message": f"every entry is intact, but {_how_bytes_differ(store, pieces, checkpoint)}",
    }


def _how_bytes_differ(store: BinaryIO, pieces: list[Piece], checkpoint: Checkpoint) -> str:
    """Undo each thing that editors and checkouts do, and see which gives the checkpoint's bytes back."""
    store.seek(0)
    has_bom = store.read(3) == common.BOM
    bom_change = "a BOM was added" if has_bom else "its BOM was removed"
    line_ends = {"": None, "LF line ends became CRLF": b"\n", "CRLF line ends became LF": b"\r\n"}
    hashers = {
        (bom_changed, change): sha256(common.BOM if has_bom != bom_changed else b"")
        for bom_changed in (False, True)
        for change in line_ends
    }
    lines_left = next(piece.line for piece in pieces if piece.position == checkpoint.count)
    for index, block in enumerate(scan.read_blocks(store)):
        lines = scan.without_bom(block, index + 1).removesuffix(b"\n").split(b"\n")[:lines_left]
        lines_left -= len(lines)
        as_is = b"".join(line + b"\n" for line in lines)
        for (_, change), hasher in hashers.items():
            ending = line_ends[change]
            hasher.update(as_is.replace(b"\r\n", b"\n").replace(b"\n", ending) if ending else as_is)
        if not lines_left:
            break
    for (bom_changed, change), hasher in hashers.items():
        if hasher.hexdigest() == checkpoint.sha256:
            cause = " and ".join(filter(None, [bom_change if bom_changed else "", change]))
            return f"{cause or 'the file changed while it was read'}; undo that in a copy, and the copy will verify"
    return (
        "its bytes differ (spacing, key order, escapes or blank lines), or the checkpoint's prefix_sha256 was changed"
    )
