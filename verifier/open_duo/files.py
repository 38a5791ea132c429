"""Open, create and append to files so that a kill or a full disk loses nothing and no part passes for a whole."""

from __future__ import annotations

import errno
import os
import stat

from . import common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

PRIVATE = 0o600  # for whatever holds memory text
PUBLIC = 0o666  # less the umask


def _require_regular(descriptor: int, path: str) -> None:
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise common.Error(f"{path}: found a folder, pipe or device; expected a regular file.")


def open_regular(path: str) -> BinaryIO:
    descriptor = common.open_without_waiting(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    _require_regular(descriptor, path)
    return open(descriptor, "rb")


def blocks(file: BinaryIO, block_bytes: int, longest_line: int) -> Iterator[bytes]:
    """The file from its start to where it ends now, in blocks of whole lines.

    A line over the limit is cut just past it and ends the stream; the caller knows it by its length.
    """
    remaining = os.fstat(file.fileno()).st_size
    file.seek(0)
    while block := file.read(min(block_bytes, remaining)):
        if not block.endswith(b"\n"):
            block += file.readline(min(longest_line + 1, remaining - len(block)))
        yield block
        remaining = remaining - len(block) if block.endswith(b"\n") else 0


def sha256_of(file: BinaryIO, copy_to: BinaryIO | None = None) -> str:
    import hashlib

    hasher = hashlib.sha256()
    file.seek(0)
    while block := file.read(1 << 18):
        hasher.update(block)
        if copy_to:
            copy_to.write(block)
    return hasher.hexdigest()


def and_above(path: str) -> Iterator[str]:
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def sync_folder(folder: str) -> None:
    """Make a new or changed name durable, where the system can."""
    if os.name == "posix":
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def unused_name(path: str) -> str:
    """`path`, or the first of name-2.ext, name-3.ext, ... that does not exist."""
    stem, extension = os.path.splitext(path)
    number = 1
    while os.path.lexists(path):
        number += 1
        path = f"{stem}-{number}{extension}"
    return path


def new_numbered_folder(parent: str, name: str) -> str:
    """Make and return the first of name-1, name-2, ... in `parent` that does not exist."""
    number = 1
    while True:
        try:
            os.mkdir(folder := os.path.join(parent, f"{name}-{number}"), 0o700)
        except FileExistsError:
            number += 1
        else:
            return folder


def refuse_existing(path: str) -> None:
    if os.path.lexists(path):
        raise common.Error(f"{path} already exists and is never overwritten. Use a new name: {unused_name(path)}")


def rename_without_replacing(source: str, target: str, folder: int | None = None) -> None:
    """Raise FileExistsError where os.rename would destroy the target."""
    try:
        os.link(source, target, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=folder is None)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL):
            raise
        # No hard links on this file system: claim the name, then fill it.
        os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE, dir_fd=folder))
        os.replace(source, target, src_dir_fd=folder, dst_dir_fd=folder)
    else:
        os.unlink(source, dir_fd=folder)


class NewFile:
    """A file that takes its name only once it is whole and on disk. Left unpublished, it is removed."""

    def __init__(self, path: str, mode: int = PUBLIC) -> None:
        self.path = path
        self.temporary = os.path.join(os.path.dirname(path), f".open-duo-{os.urandom(6).hex()}.partial")
        try:
            self.file = open(self.temporary, "xb", 1 << 16, opener=lambda name, flags: os.open(name, flags, mode))
        except OSError as error:
            error.filename = path
            raise

    def __enter__(self) -> NewFile:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and error.filename in (None, self.temporary):
            error.filename = self.path
        try:
            self.file.close()
        except OSError:
            pass  # only an unpublished file can still fail to flush
        if os.path.lexists(self.temporary):
            os.unlink(self.temporary)

    def finish(self) -> None:
        """Put the bytes on disk. Finish every file of a set before publishing any: this is the step that fails."""
        if not self.file.closed:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.file.close()

    def publish(self, replace: bool = False) -> None:
        self.finish()
        try:
            (os.replace if replace else rename_without_replacing)(self.temporary, self.path)
        except FileExistsError:
            refuse_existing(self.path)
            raise
        sync_folder(os.path.dirname(self.path))


def write_new(path: str, data: bytes, mode: int = PUBLIC, replace: bool = False) -> None:
    with NewFile(path, mode) as new:
        new.file.write(data)
        new.publish(replace)


def lock(descriptor: int) -> None:
    """Wait for sole use of an open file or folder, until it is closed."""
    require_posix()
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX)


def require_posix() -> None:
    if os.name != "posix":
        raise common.Error("this script needs POSIX file locks, which this system lacks. On Windows, use WSL.")


class Appender:
    """Sole use of a file that grows in place: a store or a nonce file."""

    def __init__(self, path: str, create: bool) -> None:
        require_posix()
        self.path, self.real_path = path, os.path.realpath(path)
        # The folder's lock outlasts a rename over the file; the file's covers a second name for it elsewhere.
        self._folder = os.open(os.path.dirname(self.real_path), os.O_RDONLY)
        lock(self._folder)
        descriptor = common.open_without_waiting(path, os.O_RDWR | os.O_APPEND | (os.O_CREAT if create else 0))
        _require_regular(descriptor, path)
        lock(descriptor)
        self.file: BinaryIO = open(descriptor, "rb")

    def __enter__(self) -> Appender:
        return self

    def __exit__(self, *exception: object) -> None:
        self.file.close()
        os.close(self._folder)

    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def append(self, pieces: Iterable[bytes]) -> None:
        """Add whole lines and sync them, or leave the file as it was."""
        descriptor, size = self.file.fileno(), self.size()
        try:
            with open(descriptor, "ab", 1 << 16, closefd=False) as out:
                if os.pread(descriptor, 1, max(size - 1, 0)) not in (b"", b"\n"):
                    out.write(b"\n")
                out.writelines(pieces)
            os.fsync(descriptor)
            if size == 0:
                os.fsync(self._folder)
        except BaseException as error:
            os.ftruncate(descriptor, size)
            if isinstance(error, OSError) and error.filename is None:
                error.filename = self.path
            raise
