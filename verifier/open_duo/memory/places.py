"""Places, the files and folders that hold memory, and roots, the names on a command line that lead to them."""

from __future__ import annotations

import os

from ..files import and_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

FILE, MARKDOWN, EVERYTHING = "file", "markdown", "everything"
SHAPES = (FILE, MARKDOWN, EVERYTHING)

# What a restore calls a file while it moves it. A kill can leave one behind, so every survey looks for them.
ASIDE, INCOMING = ".open-duo-aside", ".open-duo-incoming"


def working_name(path: str, suffix: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, os.fsdecode(os.fsencode(name)[:200]) + suffix)


def is_leftover(path: str) -> bool:
    return path.endswith((ASIDE, INCOMING))


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def resolved(path: str) -> str:
    try:
        return os.path.realpath(path)
    except RecursionError:  # a chain of links far longer than any system follows
        return path


def is_possible(path: str) -> bool:
    """Could a file have this name? Text from an agent may be anything."""
    try:
        return "\0" not in path and len(os.fsencode(path)) < 4096
    except UnicodeEncodeError:
        return False


def real_name(path: str) -> str:
    """The absolute path with links resolved in its folders, but not in its last part."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(resolved(folder), name)


class Place:
    """A resolved path, and which files at or below it are memory. Unless `kept`, only their digests are recorded."""

    def __init__(self, path: str, holds: str, kept: bool = True, shared: bool = False) -> None:
        self.path, self.holds, self.kept, self.shared = path, holds, kept, shared

    @property
    def key(self) -> tuple[str, str, bool]:
        return self.path, self.holds, self.kept

    def enters(self, folder: str) -> bool:
        """Is this folder, at or below the place, searched?"""
        return self.holds == MARKDOWN or self.holds == EVERYTHING and "/.git/" not in f"{folder[len(self.path) :]}/"

    def covers(self, path: str, is_link: bool) -> bool:
        """Is this path, at or below the place, memory? Any link may be, since it may lead to a folder."""
        if path == self.path:
            return True
        by_name = self.holds == EVERYTHING or is_link or is_markdown(path) or is_leftover(path)
        return by_name and self.enters(os.path.dirname(path))

    def keeps(self, path: str) -> bool:
        """May a file that the place covers be copied and restored?"""
        return self.kept

    def beyond(self, link: str) -> list[Place]:
        """Where a link at, above or inside the place leads."""
        target = resolved(self.path if is_within(self.path, link) else link)
        return [Place(target, self.holds if os.path.isdir(target) else FILE, kept=False)]


class Places:
    """Places by path, so that asking about one file does not cost a look at each."""

    def __init__(self, places: Iterable[Place] = ()) -> None:
        self.all: dict[tuple[str, str, bool], Place] = {}
        self._at: dict[str, list[Place]] = {}
        self._by_leftover: dict[str, str] = {}
        self._at_or_above: set[str] = set()
        for place in places:
            self.add(place)

    def add(self, place: Place) -> bool:
        if self.all.setdefault(place.key, place) is not place:
            return False
        self._at.setdefault(place.path, []).append(place)
        self._by_leftover.update({working_name(place.path, suffix): place.path for suffix in (ASIDE, INCOMING)})
        self._at_or_above.update(and_above(place.path))
        return True

    def covering(self, path: str, is_link: bool = False) -> list[Place]:
        path = self._by_leftover.get(path, path)
        return [place for above in and_above(path) for place in self._at.get(above, ()) if place.covers(path, is_link)]

    def concern(self, path: str, is_link: bool) -> bool:
        """Covered, or a link on the way to a place."""
        return bool(self.covering(path, is_link)) or is_link and path in self._at_or_above

    def keep(self, path: str, is_link: bool = False) -> bool:
        return any(place.keeps(path) for place in self.covering(path, is_link))


class Root:
    """A PATH on the command line. A host's project is a root that leads to many places."""

    kind = "path"

    def __init__(self, path: str, named: str, holds: str = EVERYTHING) -> None:
        self.path, self.named, self.holds = path, named, holds

    def places(self) -> list[Place]:
        return [Place(self.path, self.holds)]

    def could_name(self, recorded: list[Place]) -> list[Place]:
        """Our own places for those that a store records and this root could lead to. A store is not believed."""
        keys = {place.key for place in recorded}
        return [place for place in self._within_reach(recorded) if place.key in keys]

    def _within_reach(self, recorded: list[Place]) -> list[Place]:
        return self.places()

    def imported_by(self, path: str, data: bytes) -> Iterable[Place]:
        """Further places that the text of a memory file names."""
        return []
