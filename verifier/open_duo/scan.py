"""One pass over a store: follow the chain as far as asked, hashing and copying the bytes on the way."""

from __future__ import annotations

import io
import itertools
import os
from collections import deque
from hashlib import sha256

from . import chain, cli, common, files, runs, workers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from hashlib import _Hash
    from typing import BinaryIO, Protocol

    class Sink(Protocol):
        """Receives a prefix, in whole lines."""

        def write(self, lines: bytes, /) -> object: ...
        def truncate(self, size: int, /) -> object: ...


BLOCK_BYTES = 1 << 17
PARALLEL_FROM_BYTES = 2 * common.MIB


def read_blocks(store: BinaryIO) -> Iterator[bytes]:
    progress, done, size = cli.Progress("Reading"), 0, os.fstat(store.fileno()).st_size
    for block in files.blocks(store, BLOCK_BYTES, chain.MAX_LINE_BYTES):
        done += len(block)
        progress.show(done, size)
        yield block


def checked_blocks(store: BinaryIO, stop_id: str | None = None) -> Iterator[tuple[bytes, runs.Run | None]]:
    parallel = os.fstat(store.fileno()).st_size >= PARALLEL_FROM_BYTES
    return workers.map_blocks(lambda block: runs.check_block(block, stop_id), read_blocks(store), parallel)


def without_bom(line: bytes, number: int) -> bytes:
    return line.removeprefix(common.BOM) if number == 1 else line


def too_long(path: str, line: int) -> common.Error:
    return common.Error(
        f"{path}: line {line}: over the limit of 16 MiB a line.",
        f"Work on a copy of the lines before it: head -n {line - 1}, saved under a new name.",
    )


def read_lines(store: BinaryIO, path: str) -> Iterator[tuple[int, bytes]]:
    """Every line that is not blank, with its number, whether or not the chain holds."""
    for number, line in enumerate(itertools.chain.from_iterable(map(io.BytesIO, read_blocks(store))), 1):
        if len(line) > chain.MAX_LINE_BYTES:
            raise too_long(path, number)
        if not chain.is_blank(content := without_bom(line, number)):
            yield number, content


def require_store(store: BinaryIO, path: str) -> None:
    """Where no checkpoint says otherwise, a file with nothing like an entry is the wrong file, not a damaged store."""
    lines = read_lines(store, path)
    number, first = next(lines, (0, b""))
    every_line = itertools.chain([first], (line for _, line in lines))
    if first and not chain.is_torn(first) and not any(b'"prev_hash"' in line for line in every_line):
        raise common.Error(
            f"{path}: line {number}: {chain.Entry(first).malformed}. No line is an entry, so this is not a store.",
            "Name the JSONL file that capture_memory.py or append_entry.py wrote.",
        )


def cut_before(store: BinaryIO, path: str, position: int) -> list[str]:
    """The flag with which make_checkpoint.py stops just short of the entry at `position`."""
    if position == 1:
        return ["--empty"]
    _, line = next(itertools.islice(read_lines(store, path), position - 2, None))
    return cli.option("--upto", chain.Entry(line).id or "ID_OF_AN_EARLIER_ENTRY")


class Prefix:
    """A store up to the LF that ends one of its entries."""

    def __init__(self, count: int, head: str, hasher: _Hash, size: int, lacks_lf: bool = False) -> None:
        self.count, self.head, self.size = count, head, size
        self.sha256_as_is = hasher.hexdigest()
        with_lf = hasher.copy()
        with_lf.update(b"\n" * lacks_lf)  # as it will be after the next append
        self.sha256 = with_lf.hexdigest()


class Scan:
    """Lines are only ever taken from the front. `count`, `line` and `head` say where the scan stands."""

    def __init__(
        self, store: BinaryIO, path: str, stop_id: str | None = None, harmless_flags: list[str] | None = None
    ) -> None:
        self.store, self.path, self._stop_id = store, path, stop_id
        self.count = self.line = 0
        self.head = chain.GENESIS
        self.harmless_flags = harmless_flags  # flagged entries are noted only while this is a list
        self.flagged: list[runs.Flagged] = []
        self.found_stop_id = False
        self._blocks = checked_blocks(store, stop_id)
        self._lines: deque[bytes] = deque()
        self._hasher, self._size = sha256(), 0
        self._at_last_entry = sha256(), 0, False  # blank lines after an entry are not part of its prefix
        self._copy: Sink | None = None

    def follow(self, until_count: float = float("inf"), copy_to: Sink | None = None) -> Prefix:
        """Take sound, linked entries until `until_count`, `stop_id`, the end, or a line that breaks the chain."""
        self._copy, found_before = copy_to, self.found_stop_id
        while self.count < until_count and self.found_stop_id == found_before:
            if not (self._load(until_count) and self._take_line()):
                break
        prefix = Prefix(self.count, self.head, *self._at_last_entry)
        if copy_to:
            copy_to.truncate(prefix.size)
        return prefix

    def _load(self, until_count: float) -> bool:
        """Take whole blocks while they fit. True if there is then a line to look at."""
        while not self._lines:
            block, run = next(self._blocks, (b"", None))
            if not block:
                return False
            if run and run[2] == self.head and self.count + run[0] < until_count:
                self._take_run(block, run)
            else:
                self._lines.extend(io.BytesIO(block))
        return True

    def _take_run(self, block: bytes, run: runs.Run) -> None:
        entries, lines, _, self.head, flagged = run
        for position, entry_id, flags in flagged:
            self._note_flags(self.count + position, entry_id, flags)
        self.count, self.line = self.count + entries, self.line + lines
        end = len(block) if block.endswith(b"}\n") else block.find(b"\n", block.rindex(b"}")) + 1 or len(block)
        self._take_bytes(block[:end], ends_entry=True)
        self._take_bytes(block[end:], ends_entry=False)

    def _take_line(self) -> bool:
        line = self._lines[0]
        content = without_bom(line, self.line + 1)
        if len(line) > chain.MAX_LINE_BYTES:
            return False
        is_entry = not chain.is_blank(content)
        if is_entry:
            entry = chain.Entry(content)
            if not entry.follows(self.head):
                return False
            self.count, self.head = self.count + 1, entry.hash
            self.found_stop_id |= self._stop_id is not None and entry.id == self._stop_id
            self._note_flags(self.count, entry.id, entry.flags)
        self.line += 1
        self._take_bytes(self._lines.popleft(), is_entry)
        return True

    def _take_bytes(self, data: bytes, ends_entry: bool) -> None:
        self._hasher.update(data)
        self._size += len(data)
        if self._copy:
            self._copy.write(data)
        if ends_entry:
            self._at_last_entry = self._hasher.copy(), self._size, not data.endswith(b"\n")

    def sha256_so_far(self) -> str:
        return self._hasher.hexdigest()

    def _note_flags(self, position: int, entry_id: str | None, flags: list[str]) -> None:
        if self.harmless_flags is not None and set(flags).difference(self.harmless_flags):
            self.flagged.append((position, entry_id, flags))

    def rest(self) -> Iterator[tuple[bytes, bytes]]:
        """Each line not yet taken that is not blank, as it is and without a BOM. No prefix can follow this."""
        later = (line for block, _ in self._blocks for line in io.BytesIO(block))
        for line in itertools.chain(self._lines, later):
            self.line += 1
            self._hasher.update(line)
            if len(line) > chain.MAX_LINE_BYTES:
                raise chain.LineTooLong
            if not chain.is_blank(content := without_bom(line, self.line)):
                self.count += 1
                yield line, content


class Tail:
    """What follows the point that a scan has reached. It is reported, and changes no verdict."""

    def __init__(self, scan: Scan) -> None:
        scan.harmless_flags = None
        scan.follow()
        self.broken_at = 0  # a line number
        self.torn = self.too_long = False
        try:
            for _, content in scan.rest():
                if not self.broken_at:
                    self.broken_at, self.torn = scan.line, chain.is_torn(content)
        except chain.LineTooLong:
            scan.count += 1
            self.broken_at, self.too_long = self.broken_at or scan.line, True

    def notes(self) -> list[str]:
        problem = "is torn: a write was cut short" if self.torn else "breaks the chain"
        notes = [f"After the checkpoint, line {self.broken_at} {problem}."] if self.broken_at else []
        return notes + ["A line is over the limit of 16 MiB, and nothing after it was counted."] * self.too_long
