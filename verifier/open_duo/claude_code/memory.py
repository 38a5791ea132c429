"""Every place that Claude Code loads, or could load, memory from for a project."""

from __future__ import annotations

import json
import os
import re

from .. import common, files
from ..files import and_above
from ..memory import places
from ..memory.places import EVERYTHING, FILE, MARKDOWN, Place, Root
from . import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MEMORY_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
SUBFOLDERS = "subfolders"

# Fenced code, HTML comments and code spans hold no imports. One that is never closed is searched, to be safe.
_INERT = (
    r"(?ms)^ {0,3}(?:(`{3,}|~{3,})(?![`~])[^\n`]*\n.*?(?:^ {0,3}\1|\Z(?P<open_fence>))"
    r"|<!--.*?(?:-->|\Z(?P<open_comment>)))"
    r"|(?<![\\`])(?P<ticks>`+)(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)"
)
_UNCLOSED = ("open_fence", "open_comment")
_IMPORT = r"(?<![A-Za-z0-9@/])@((?:\\ |[^\s\\\0])+)"


class Subfolders(Place):
    """The memory files anywhere below a project, which the client loads when it reads a file near them."""

    def __init__(self, path: str) -> None:
        super().__init__(path, SUBFOLDERS)

    def enters(self, folder: str) -> bool:
        return not folder.endswith("/.git") or "/.claude/rules/" in folder

    def covers(self, path: str, is_link: bool) -> bool:
        if path.endswith(("/.claude", "/.claude/rules")):
            return is_link
        if "/.claude/rules/" in path:
            return is_link or places.is_markdown(path) or places.is_leftover(path)
        return (path.endswith(_MEMORY_ENDINGS) or places.is_leftover(path)) and "/.git/" not in path[len(self.path) :]

    def keeps(self, path: str) -> bool:
        # .claude holds the settings too, which no restore may switch.
        return not path.endswith("/.claude") and not _belongs_to_others(path, self.path)

    def beyond(self, link: str) -> list[Place]:
        target = places.resolved(link)
        if places.is_within(self.path, link):
            return []
        if link.endswith("/.claude"):
            return [Place(place.path, place.holds, kept=False) for place in _in_dot_claude(target)]
        return [Place(target, MARKDOWN if "/.claude/rules" in link and os.path.isdir(target) else FILE, kept=False)]


_MEMORY_ENDINGS = tuple(f"/{name}" for name in MEMORY_NAMES)


def _belongs_to_others(path: str, project: str) -> bool:
    """In node_modules or a nested checkout: a package manager or another repository answers for it."""
    folders = [folder for folder in and_above(os.path.dirname(path)) if len(folder) > len(project)]
    return any(folder.endswith("/node_modules") or os.path.lexists(f"{folder}/.git") for folder in folders)


def _in_dot_claude(folder: str, shared: bool = False) -> list[Place]:
    names = {"CLAUDE.md": FILE, "AGENTS.md": FILE, "rules": MARKDOWN}
    return [Place(os.path.join(folder, name), holds, shared=shared) for name, holds in names.items()]


class Project(Root):
    """The folder in which the client starts.

    An agent can point a setting or a link at any folder. So once a store holds a project, text is copied from such a
    folder only if it is among `confirmed`: kept before, or named as a PATH. None confirms any folder.
    """

    kind = "project"

    def __init__(self, path: str, named: str, confirmed: set[str] | None = None) -> None:
        super().__init__(path, named)
        self.confirmed = confirmed
        self.config = self._resolved_if_confirmed(locations.config_folder(), "/CLAUDE.md")
        self.projects = self._resolved_if_confirmed(f"{self.config}/projects", "/memory")

    def _resolved_if_confirmed(self, folder: str, known_ending: str) -> str:
        """Left unresolved, a link on the way to the folder is recorded as a link, and not followed."""
        real = places.resolved(folder)
        known = (
            path == real or path.endswith(known_ending) and places.is_within(path, real)
            for path in self.confirmed or ()
        )
        return real if self.confirmed is None or any(known) else folder

    def places(self) -> list[Place]:
        managed = places.resolved(locations.managed_folder())
        found = [
            Place(f"{managed}/CLAUDE.md", FILE, shared=True),
            Place(f"{managed}/.claude/rules", MARKDOWN, shared=True),
            Place(f"{self.config}/CLAUDE.md", FILE, shared=True),
            Place(f"{self.config}/rules", MARKDOWN, shared=True),
            Place(f"{self.config}/agent-memory", EVERYTHING, shared=True),
        ]
        for folder in and_above(self.path):
            found += [Place(os.path.join(folder, name), FILE, shared=folder != self.path) for name in MEMORY_NAMES]
            found += _in_dot_claude(os.path.join(folder, ".claude"), shared=folder != self.path)
        for name in ("agent-memory", "agent-memory-local"):
            found.append(Place(os.path.join(self.path, ".claude", name), EVERYTHING))
        checkout = locations.main_checkout(self.path) or self.path
        slug = locations.slug(checkout)
        found += map(self._auto_memory, filter(None, (slug, os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"))))
        for folder in self._folders_from_settings(checkout):
            found.append(Place(folder, MARKDOWN, kept=self.confirmed is None or folder in self.confirmed))
        return [*found, Subfolders(self.path)]

    def _auto_memory(self, name: str) -> Place:
        return Place(os.path.normpath(f"{self.projects}/{name}/memory"), EVERYTHING)

    def _folders_from_settings(self, checkout: str) -> list[str]:
        """From every scope, since removing one setting brings the next into force."""
        folders = []
        for path, _ in locations.settings_files(self.path, checkout, locations.managed_folder()):
            try:
                with files.open_regular(path) as file:
                    named = os.path.expanduser(json.loads(file.read(4 * common.MIB))["autoMemoryDirectory"])
            except (ValueError, LookupError, TypeError, RecursionError, OSError, common.Error):
                continue  # no such setting, or a file that the client cannot use either
            if os.path.isabs(named) and places.is_possible(named):
                folders.append(places.real_name(named))
        return folders

    def _within_reach(self, recorded: list[Place]) -> list[Place]:
        # Whatever a .git says today: the agent may have planted one to put memory out of reach.
        slugs = map(locations.slug, and_above(self.path))
        return [*self.places(), *map(self._auto_memory, slugs), *(self._import_place(place.path) for place in recorded)]

    def imported_by(self, path: str, data: bytes) -> Iterator[Place]:
        if b"@" not in data or path.endswith("/memory/MEMORY.md"):
            return
        text = re.sub(_INERT, lambda found: found[0] if found.lastgroup in _UNCLOSED else " ", os.fsdecode(data))
        for written in dict.fromkeys(re.findall(_IMPORT, text)):
            name = written.replace("\\ ", " ").partition("#")[0]
            name = os.path.expanduser(name) if name.startswith("~/") else name
            # Markup or punctuation may close the sentence; a name is tried with it and without.
            for spelling in dict.fromkeys((name, re.split(r"[]*`<]", name)[0].rstrip(".,;:!?)_~\"'"))):
                target = os.path.normpath("/" + os.path.join(os.path.dirname(path), spelling).lstrip("/"))
                if places.is_possible(target):
                    place = self._import_place(self._through_config_link(target))
                    place.kept &= not (places.is_within(target, self.path) and _belongs_to_others(target, self.path))
                    # A Markdown import is a place even while it is missing, so that a file planted there later goes.
                    if place.kept or os.path.isfile(target):
                        yield place

    def _through_config_link(self, path: str) -> str:
        written = locations.config_folder()
        return self.config + path[len(written) :] if places.is_within(path, written) else path

    def _import_place(self, path: str) -> Place:
        in_config = places.is_within(path, self.config)
        inside = in_config or places.is_within(path, self.path)
        return Place(path, FILE, kept=inside and places.is_markdown(path), shared=in_config)
