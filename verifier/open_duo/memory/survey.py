"""Find the memory files on disk now, and read them without following a link."""

from __future__ import annotations

import os
import stat
from collections import deque
from hashlib import sha256
from itertools import islice

from .. import cli, common, files
from . import places, snapshots
from .places import Place, Places, Root
from .snapshots import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MOST_IMPORT_HOPS = 4
MOST_PLACES = 20_000
MOST_NAMES_OUTSIDE = 20_000  # a link to / must not start a walk of the whole disk


def open_folder(path: str, create: bool = False) -> int:
    """A descriptor for a folder reached without passing a link, however its parents change meanwhile."""
    search_only = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", search_only)
    try:
        for name in filter(None, path.split("/")):
            if create and not os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
                os.mkdir(name, dir_fd=folder)
            folder, parent = os.open(name, search_only, dir_fd=folder), folder
            os.close(parent)
        return os.open(".", os.O_RDONLY if create else search_only, dir_fd=folder)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(folder)


class Survey:
    """`found` maps each memory path to whether it is a link. `unread` says what could not be looked at, and why."""

    def __init__(self, root: Root, also: Iterable[Place] = ()) -> None:
        files.require_posix()
        self.root, self.places = root, Places()
        self.found: dict[str, bool] = {}
        self.unread: dict[str, str] = {}
        self._names_outside = 0
        self._progress, self._folders = cli.Progress("Folders searched"), 0
        self._queue = deque((place, 0) for place in (*root.places(), *also))
        while self._queue:
            place, hops = self._queue.popleft()
            if self.places.add(place):
                self._visit(place, hops)

    def _visit(self, place: Place, hops: int) -> None:
        for path in reversed(list(files.and_above(place.path))):
            try:
                mode = os.lstat(path).st_mode
            except OSError:
                break
            if stat.S_ISLNK(mode) or path == place.path and stat.S_ISREG(mode):
                self._note(place, path, stat.S_ISLNK(mode), hops)
                break
            if path == place.path and stat.S_ISDIR(mode) and place.enters(path):
                self._walk(place, hops)
        for suffix in (places.ASIDE, places.INCOMING):
            leftover = places.working_name(place.path, suffix)
            if place.kept and os.path.lexists(leftover) and places.real_name(leftover) == leftover:
                self.found[leftover] = os.path.islink(leftover)

    def _walk(self, place: Place, hops: int) -> None:
        folders = [place.path]
        while folders:
            self._folders += 1
            self._progress.show(self._folders)
            try:
                with os.scandir(folder := folders.pop()) as listing:
                    entries = list(listing)
            except OSError as error:
                if os.access(folder, os.X_OK):  # otherwise the agent cannot read below it either
                    self.unread[folder] = str(error.strerror)
                continue
            self._names_outside += 0 if place.kept else len(entries)
            if not place.kept and self._names_outside > MOST_NAMES_OUTSIDE:
                self.unread[place.path] = f"over {MOST_NAMES_OUTSIDE:,} names lie outside the places"
                return
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * place.enters(entry.path)
                    if not places.is_leftover(entry.name):
                        continue
                if place.covers(entry.path, is_link := entry.is_symlink()):
                    if is_link or entry.is_file() or places.is_leftover(entry.name):
                        self._note(place, entry.path, is_link, hops)

    def _note(self, place: Place, path: str, is_link: bool, hops: int) -> None:
        is_new = path not in self.found
        self.found[path] = is_link
        further = [(beyond, hops) for beyond in place.beyond(path)] if is_link else []
        # An import in a linked file may be relative to either of its names.
        if is_new and hops < MOST_IMPORT_HOPS and self.root.kind != Root.kind and places.is_markdown(path):
            text = self._read(places.resolved(path), with_bytes=True).data if os.path.isfile(path) else b""
            further += [(imported, hops + 1) for imported in islice(self.root.imported_by(path, text), MOST_PLACES)]
        if further and len(self.places.all) + len(self._queue) + len(further) > MOST_PLACES:
            self.unread[path] = f"its imports or links take the places past the limit of {MOST_PLACES:,}"
        else:
            self._queue.extend(further)

    def would_have_found(self, earlier: Snapshot) -> bool:
        """Does it mean anything that the survey did not find this path?"""
        searched = not any(above in self.unread for above in files.and_above(earlier.path))
        return searched and self.places.concern(earlier.path, earlier.kind == snapshots.LINK)

    def snapshot(self, path: str, with_bytes: bool = False) -> Snapshot:
        """Outside the kept places, only a digest. What cannot be read is then in `unread`."""
        if path not in self.found:
            return Snapshot(path, snapshots.GONE)
        if self.found[path]:
            return Snapshot(path, snapshots.LINK, os.fsencode(os.readlink(path)))
        return self._read(path, with_bytes or self.places.keep(path))

    def _read(self, path: str, with_bytes: bool) -> Snapshot:
        try:
            return read_file(path, with_bytes)
        except FileNotFoundError:
            return Snapshot(path, snapshots.GONE)
        except OSError as error:
            self.unread[path] = error.strerror or str(error)
            return Snapshot(path, snapshots.DIGEST, digest=snapshots.UNREAD)


def read_file(path: str, with_bytes: bool) -> Snapshot:
    folder = open_folder(os.path.dirname(path))
    try:
        descriptor = os.open(os.path.basename(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > common.MAX_FILE_BYTES:
            raise OSError("not a regular file of at most 256 MiB")
        if with_bytes and status.st_size <= snapshots.MAX_KEPT_BYTES:
            with open(descriptor, "rb", closefd=False) as file:
                return Snapshot(path, snapshots.FILE, file.read(status.st_size), mode=status.st_mode & 0o777)
        hasher = sha256()
        for offset in range(0, status.st_size, common.MIB):
            hasher.update(os.pread(descriptor, common.MIB, offset))
        return Snapshot(path, snapshots.DIGEST, digest=hasher.hexdigest())
    finally:
        os.close(descriptor)
