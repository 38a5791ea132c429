"""Change one memory file so that, whenever the process dies, every byte is still under some name.

1. The checkpoint's bytes are written beside the file, as NAME.open-duo-incoming.
2. The file is renamed to NAME.open-duo-aside, so a write at the last moment goes with it.
3. The incoming file takes the name, unless something else took it first: then that goes aside too.
4. What was set aside moves to OUT.
"""

from __future__ import annotations

import contextlib
import errno
import os
import stat

from .. import files
from . import places, snapshots
from .survey import open_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MOST_TRIES = 20


class Keeper:
    """A new folder in OUT that mirrors the paths of what is replaced. No name in it is one that a host loads."""

    def __init__(self, out_dir: str) -> None:
        os.makedirs(out_dir, 0o700, exist_ok=True)
        self.folder = files.new_numbered_folder(os.path.realpath(out_dir), "replaced")

    def put_back(self, wanted: snapshots.Snapshot) -> None:
        if wanted.kind == snapshots.GONE and not os.path.lexists(wanted.path):
            return  # it went with its folder
        name, aside, incoming = (
            os.path.basename(path)
            for path in (wanted.path, *(places.working_name(wanted.path, s) for s in (places.ASIDE, places.INCOMING)))
        )
        with _opened(os.path.dirname(wanted.path)) as folder:
            files.lock(folder)  # the working names are fixed, so two restores must take turns
            if places.is_leftover(name):
                self._keep(folder, name, wanted.path)
                return
            self._keep(folder, incoming, wanted.path + places.INCOMING)
            if wanted.kind != snapshots.GONE:
                _create(folder, incoming, wanted)
            for _ in range(MOST_TRIES):
                self._keep(folder, aside, wanted.path)
                with contextlib.suppress(FileNotFoundError):
                    os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
                with contextlib.suppress(FileExistsError):
                    if wanted.kind != snapshots.GONE:
                        files.rename_without_replacing(incoming, name, folder)
                    break
            os.fsync(folder)
            self._keep(folder, aside, wanted.path)

    def _keep(self, folder: int, name: str, path: str) -> None:
        if not os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
            return
        mirror = places.working_name(self.folder + path.removesuffix(places.ASIDE).replace("/.", "/_."), ".kept")
        with _opened(os.path.dirname(mirror)) as destination:
            _move(folder, name, destination, os.path.basename(files.unused_name(mirror)))
            os.fsync(destination)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[int]:
    with _closing(open_folder(path, create=True)) as folder:
        yield folder


@contextlib.contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _create(folder: int, name: str, wanted: snapshots.Snapshot) -> None:
    if wanted.kind == snapshots.LINK:
        os.symlink(wanted.data, name, dir_fd=folder)
    else:
        _write(folder, name, iter([wanted.data]), wanted.mode)


def _write(folder: int, name: str, blocks: Iterator[bytes], mode: int) -> None:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, files.PRIVATE, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(blocks)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
    except OSError:
        os.unlink(name, dir_fd=folder)
        raise


def _move(source: int, name: str, destination: int, new_name: str) -> None:
    status = os.lstat(name, dir_fd=source)
    try:
        os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_across_file_systems(source, name, destination, new_name, status.st_mode)
    else:
        if stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and status.st_uid == os.geteuid():
            os.chmod(new_name, files.PRIVATE, dir_fd=destination)


def _move_across_file_systems(source: int, name: str, destination: int, new_name: str, mode: int) -> None:
    no_link = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    if stat.S_ISDIR(mode):
        os.mkdir(new_name, 0o700, dir_fd=destination)
        with _closing(os.open(name, no_link, dir_fd=source)) as inner_source:
            with _closing(os.open(new_name, no_link, dir_fd=destination)) as inner_destination:
                for inner in os.listdir(inner_source):
                    _move(inner_source, inner, inner_destination, inner)
        os.rmdir(name, dir_fd=source)
        return
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(name, dir_fd=source), new_name, dir_fd=destination)
    elif stat.S_ISREG(mode):
        with open(os.open(name, no_link, dir_fd=source), "rb") as file:
            # A writer that still has the file open may add to it while it is copied.
            for attempt in range(MOST_TRIES):
                before = os.fstat(file.fileno())
                file.seek(0)
                copy = f"{new_name}.{attempt}.partial"
                _write(destination, copy, iter(lambda: file.read(1 << 20), b""), files.PRIVATE)
                os.rename(
                    copy, new_name + f".{attempt}" * bool(attempt), src_dir_fd=destination, dst_dir_fd=destination
                )
                os.fsync(destination)
                after = os.fstat(file.fileno())
                if (before.st_size, before.st_ctime_ns) == (after.st_size, after.st_ctime_ns):
                    break
            else:
                raise OSError(errno.EBUSY, "something keeps writing to it; stop the agent")
    os.unlink(name, dir_fd=source)
