"""Captures as store entries, and the latest one for each path. docs/formats.md lists the fields."""

from __future__ import annotations

import io
import os
import re
from hashlib import sha256

from .. import chain, common
from .places import Place, is_possible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

FILE, DIGEST, LINK, GONE = "file", "digest", "link", "gone"
PLACES = "places"
UNREAD = "unread"  # in place of the digest of a file that could not be read
MAX_KEPT_BYTES = 8 * common.MIB  # in base64, that still fits a store line

# "capture" sorts first, so the start of one of our own lines says which file it is about.
_OUR_FILE_LINE = re.compile(rb'\{"capture":\{"mode":\d+,"path":"([^"\\]*)",')


class Snapshot:
    """One path at one time: a file with its bytes, a file's digest alone, a link, or nothing."""

    def __init__(self, path: str, kind: str, data: bytes = b"", digest: str = "", mode: int = 0) -> None:
        self.path, self.kind, self.mode = path, kind, mode
        self.data = data  # a file's bytes, or a link's target
        self.digest = digest or sha256(data).hexdigest()

    def differs_from(self, earlier: Snapshot) -> bool:
        if {self.kind, earlier.kind} == {FILE, DIGEST}:
            return self.digest != earlier.digest
        return (self.kind, self.digest, self.mode) != (earlier.kind, earlier.digest, earlier.mode)

    def as_content(self) -> common.Json:
        capture: common.Json = {"type": self.kind, **chain.pack("path", os.fsencode(self.path))}
        text = {"text": ""}
        if self.kind == LINK:
            capture.update(chain.pack("target", self.data))
        elif self.kind != GONE:
            capture["sha256"] = self.digest
        if self.kind == FILE:
            capture["mode"] = self.mode
            text.update(chain.pack("text", self.data))
            if len(common.canonical(text)) > chain.MAX_LINE_BYTES - common.MIB:  # mostly escapes
                text = {"text": "", **chain.pack_base64("text", self.data)}
        return {"capture": capture, "source": "capture", **text}


class RecordedRoot:
    """The places that a DIR or PATH led to, empty ones included."""

    def __init__(self, kind: str, path: str, named: str, places: Iterable[Place]) -> None:
        self.kind, self.path, self.named = kind, path, named
        self.places = sorted(places, key=lambda place: place.key)

    def as_content(self) -> common.Json:
        places = [{**_pack_path("path", p.path), "holds": p.holds, "kept": p.kept} for p in self.places]
        about = {"type": PLACES, "root": self.kind, **_pack_path("path", self.path), **_pack_path("named", self.named)}
        return {"capture": {**about, "places": places}, "source": "capture", "text": ""}


def _pack_path(key: str, path: str) -> dict[str, str]:
    return chain.pack(key, os.fsencode(path))


def _path(key: str, fields: common.Json) -> str:
    path = os.fsdecode(chain.unpack(key, fields))
    if not is_possible(path) or path != os.path.normpath("/" + path.lstrip("/")):
        raise ValueError("not a resolved path")
    return path


def from_fields(fields: common.Json) -> Snapshot | RecordedRoot | None:
    """None for an ordinary note, and for anything that capture_memory.py would not have written."""
    try:
        capture = fields["capture"]
        kind, path = capture["type"], _path("path", capture)
        if kind == PLACES:
            places = [Place(_path("path", p), str(p["holds"]), p["kept"] is True) for p in capture["places"]]
            return RecordedRoot(str(capture["root"]), path, _path("named", capture), places)
        if kind == FILE:
            return Snapshot(path, FILE, chain.unpack("text", fields), mode=capture["mode"] & 0o777)
        if kind == LINK:
            target = chain.unpack("target", capture)
            return Snapshot(path, LINK, target) if target and is_possible(os.fsdecode(target)) else None
        if kind == DIGEST:
            return Snapshot(path, DIGEST, digest=str(capture["sha256"]))
        return Snapshot(path, GONE) if kind == GONE else None
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


class History:
    """The latest capture of each path and root. Written to like a file, so a scan can hand it verified bytes."""

    def __init__(self, blocks: Iterable[bytes] = ()) -> None:
        self._lines: dict[bytes, bytes] = {}  # parsed only on demand: most are soon replaced
        self.roots: dict[tuple[str, str], RecordedRoot] = {}
        for block in blocks:
            self.write(block)

    def write(self, block: bytes) -> None:
        if not (block.startswith(b'{"capture"') or b'"capture"' in block):
            return
        for line in io.BytesIO(block.removeprefix(common.BOM)):
            if (ours := _OUR_FILE_LINE.match(line)) and line.endswith(b"}\n"):
                self._lines[ours[1]] = line
            elif b'"capture"' in line and len(line) <= chain.MAX_LINE_BYTES:
                capture = from_fields(chain.Entry(line).fields)
                if isinstance(capture, RecordedRoot):
                    self.roots[capture.kind, capture.path] = capture
                elif capture:
                    self._lines[os.fsencode(capture.path)] = line

    def truncate(self, size: int) -> None:
        """A scan only ever takes back blank lines."""

    def paths(self) -> Iterator[str]:
        return map(os.fsdecode, self._lines)

    def latest(self, path: str) -> Snapshot:
        line = self._lines.get(os.fsencode(path), b"")
        capture = from_fields(chain.Entry(line).fields) if 0 < len(line) <= chain.MAX_LINE_BYTES else None
        return capture if isinstance(capture, Snapshot) else Snapshot(path, GONE)

    def arguments(self) -> list[list[str]]:
        """The command-line names of all that was captured, as one list for each command that it takes."""
        projects = [["--project", path] for kind, path in self.roots if kind == "project"]
        paths = [path for kind, path in self.roots if kind == "path"]
        return [paths + projects[0], *projects[1:]] if projects else [paths] * bool(paths)
