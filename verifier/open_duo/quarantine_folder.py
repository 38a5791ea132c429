"""A quarantine folder: the clean store, a record of each later line, and the bundle that vouches for both."""

from __future__ import annotations

import json
import os
from hashlib import sha256

from . import chain, common, files
from .checkpoint import Checkpoint
from .fields import Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from typing import BinaryIO

CLEAN_STORE = "clean_store.jsonl"
RECORDS = "quarantine.jsonl"
BUNDLE = "clean_bundle.json"
FORMAT = 1

UNVERIFIED = "after_checkpoint_unverified"
LISTED = "listed_id"
REASONS = ("malformed", "flagged", LISTED, UNVERIFIED)

_LONGEST_RECORD = 8 * chain.MAX_LINE_BYTES  # a control character takes six bytes as an escape


def reason_for(entry: chain.Entry, listed_ids: Collection[str], ignored_flags: Collection[str]) -> str:
    if entry.malformed:
        return "malformed"
    if set(entry.flags).difference(ignored_flags):
        return "flagged"
    return LISTED if entry.id in listed_ids else UNVERIFIED


class Writer:
    """All three files are whole on disk before any takes its name, and the bundle takes its name last."""

    def __init__(self, folder: str, keep_old: bool) -> None:
        self.folder, self.keep_old = folder, keep_old
        self.old_moved_to: str | None = None
        if self._existing() and not keep_old:
            raise common.Error(
                f"{self._existing()[0]} already exists.",
                "Name another --out-dir, or add --force, which moves the old outputs to a numbered folder in it.",
            )
        self._made = not os.path.isdir(folder)
        os.makedirs(folder, 0o700, exist_ok=True)
        self._new = [
            files.NewFile(os.path.join(folder, name), files.PRIVATE) for name in (CLEAN_STORE, RECORDS, BUNDLE)
        ]
        self.clean_store = self._new[0].file
        self._records_hash = sha256()

    def _existing(self) -> list[str]:
        paths = [os.path.join(self.folder, name) for name in (BUNDLE, RECORDS, CLEAN_STORE)]
        return list(filter(os.path.lexists, paths))

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and error.filename is None:
            error.filename = self.folder
        for new in self._new:
            new.__exit__(kind, error, traceback)
        if self._made and not os.listdir(self.folder):
            os.rmdir(self.folder)

    def add(self, record: common.Json) -> None:
        line = common.canonical(record) + b"\n"
        self._new[1].file.write(line)
        self._records_hash.update(line)

    def sha256(self, clean_store_sha256: str) -> dict[str, str]:
        return {CLEAN_STORE: clean_store_sha256, RECORDS: self._records_hash.hexdigest()}

    def publish(self, bundle: bytes) -> None:
        self._new[2].file.write(bundle)
        for new in self._new:
            new.finish()
        if self.keep_old and (old := self._existing()):
            self.old_moved_to = files.new_numbered_folder(self.folder, "previous")
            for path in old:
                os.rename(path, os.path.join(self.old_moved_to, os.path.basename(path)))
        for new in self._new:
            new.publish()


class Record:
    def __init__(self, document: common.Json) -> None:
        self.line: int = document["line"]
        self.id: str | None = document["id"]
        self.reason: str = document["reason"]
        self.chain_ok: bool = document["chain_ok"]
        self.raw = chain.unpack("raw", document)
        if type(self.line) is not int or not isinstance(self.id, (str, type(None))) or self.reason not in REASONS:
            raise ValueError

    def entry(self) -> chain.Entry:
        return chain.Entry(self.raw.removeprefix(common.BOM) if self.line == 1 else self.raw)


class Reader:
    """A folder that quarantine.py finished. `changed` names the files that no longer match its bundle."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.clean_path, self.records_path, bundle_path = (
            os.path.join(folder, name) for name in (CLEAN_STORE, RECORDS, BUNDLE)
        )
        if not os.path.exists(bundle_path):
            raise common.Error(f"{bundle_path}: no such file; expected a folder that quarantine.py finished writing.")
        bundle = Fields(common.read_json(bundle_path), bundle_path)
        if bundle.get("format", int) != FORMAT:
            raise bundle.error("format", f"{FORMAT}; a later format needs a later open-duo")
        self.checkpoint = Checkpoint(bundle.get("checkpoint", dict), bundle_path)
        self.store_path, self.store_sha256 = bundle.text("store"), bundle.text("store_sha256")
        self.checkpoint_path = bundle.text("checkpoint_file")
        self.ignored_flags: list[str] = bundle.get("ignored_flags", list)
        if not all(isinstance(flag, str) for flag in self.ignored_flags):
            raise bundle.error("ignored_flags", "a list of strings")
        digests = Fields(bundle.get("sha256", dict), bundle_path, "sha256")
        expected = {name: digests.text(name) for name in (CLEAN_STORE, RECORDS)}
        self.clean_store, self._records = files.open_regular(self.clean_path), files.open_regular(self.records_path)
        opened: dict[str, BinaryIO] = {CLEAN_STORE: self.clean_store, RECORDS: self._records}
        self.changed = [name for name, file in opened.items() if files.sha256_of(file) != expected[name]]

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clean_store.close()
        self._records.close()

    def tamper_summary(self) -> list[str]:
        return [
            f"TAMPERED: {' and '.join(self.changed)} in {self.folder} changed after quarantine.py wrote the folder.",
            "Run quarantine.py again, into a new folder.",
        ]

    def records(self) -> Iterator[Record]:
        self._records.seek(0)
        for number, line in enumerate(iter(lambda: self._records.readline(_LONGEST_RECORD), b""), 1):
            try:
                record = Record(json.loads(line))
            except (ValueError, KeyError, TypeError, RecursionError):
                raise common.Error(f"{self.records_path}: line {number}: not a record of quarantine.py's.") from None
            yield record
