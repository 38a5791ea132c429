"""Every place that Claude Code loads, or could load, memory from for a project."""

from __future__ import annotations

import json
import os
import re

from .. import common
from ..memory import places
from ..memory.places import EVERYTHING, FILE, MARKDOWN, Place, Root
from . import locations

MEMORY_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
SUBFOLDERS = "subfolders"
LONGEST_SLUG = 200

# Fenced code, HTML comments and code spans hold no imports. One that is never closed is searched, to be safe.
_INERT = (
    r"(?ms)^ {0,3}(`{3,}|~{3,})[^\n`]*\n.{0,20000}?^ {0,3}\1|^ {0,3}<!--.{0,20000}?-->"
    r"|(?<![\\`])(`+)(?!`)[^\n]{1,2000}?(?<!`)\2(?!`)"
)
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
        target = os.path.realpath(link)
        if places.is_within(self.path, link):
            return []
        if link.endswith("/.claude"):
            return [Place(place.path, place.holds, kept=False) for place in _in_dot_claude(target)]
        return [Place(target, MARKDOWN if "/.claude/rules" in link and os.path.isdir(target) else FILE, kept=False)]


_MEMORY_ENDINGS = tuple(f"/{name}" for name in MEMORY_NAMES)


def _belongs_to_others(path: str, project: str) -> bool:
    """In node_modules or a nested checkout: a package manager or another repository answers for it."""
    folders = [folder for folder in places.and_above(os.path.dirname(path)) if len(folder) > len(project)]
    return any(folder.endswith("/node_modules") or os.path.lexists(f"{folder}/.git") for folder in folders)


def _in_dot_claude(folder: str, shared: bool = False) -> list[Place]:
    names = {"CLAUDE.md": FILE, "AGENTS.md": FILE, "rules": MARKDOWN}
    return [Place(os.path.join(folder, name), holds, shared=shared) for name, holds in names.items()]


class Project(Root):
    """The folder in which the client starts.

    `confirmed` lists the folders named by autoMemoryDirectory whose text may be copied, or is None for any. The agent
    can edit that setting, so a folder that it names only after the first capture is recorded by digest.
    """

    kind = "project"

    def __init__(self, path: str, named: str, confirmed: set[str] | None = None) -> None:
        super().__init__(path, named)
        self.config = os.path.realpath(locations.config_folder())
        self.confirmed = confirmed

    def places(self) -> list[Place]:
        managed = os.path.realpath(locations.managed_folder())
        found = [
            Place(f"{managed}/CLAUDE.md", FILE, shared=True),
            Place(f"{managed}/.claude/rules", MARKDOWN, shared=True),
            Place(f"{self.config}/CLAUDE.md", FILE, shared=True),
            Place(f"{self.config}/rules", MARKDOWN, shared=True),
            Place(f"{self.config}/agent-memory", EVERYTHING, shared=True),
        ]
        for folder in locations.ancestors(self.path):
            found += [Place(os.path.join(folder, name), FILE, shared=folder != self.path) for name in MEMORY_NAMES]
            found += _in_dot_claude(os.path.join(folder, ".claude"), shared=folder != self.path)
        for name in ("agent-memory", "agent-memory-local"):
            found.append(Place(os.path.join(self.path, ".claude", name), EVERYTHING))
        projects = os.path.realpath(f"{self.config}/projects")
        names = (slug(locations.main_checkout(self.path) or self.path), os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"))
        found += [Place(os.path.normpath(f"{projects}/{name}/memory"), EVERYTHING) for name in names if name]
        for folder in self._folders_from_settings():
            found.append(Place(folder, MARKDOWN, kept=self.confirmed is None or folder in self.confirmed))
        return [*found, Subfolders(self.path)]

    def _folders_from_settings(self) -> list[str]:
        """From every scope, since removing one setting brings the next into force."""
        folders = []
        for path in filter(os.path.isfile, locations.settings_files(self.path)):
            try:
                named = os.path.expanduser(json.loads(common.read_bytes(path))["autoMemoryDirectory"])
                folders += [places.real_name(named)] if os.path.isabs(named) else []
            except (ValueError, LookupError, TypeError, RecursionError, PermissionError):
                continue  # no such setting, or a file that the client cannot use either
        return folders

    def could_name(self, recorded: Place) -> Place | None:
        as_import = self._import_place(recorded.path)
        return super().could_name(recorded) or (as_import if as_import.key == recorded.key else None)

    def imported_by(self, path: str, data: bytes) -> list[Place]:
        if b"@" not in data or path.endswith("/memory/MEMORY.md"):
            return []
        found = []
        for written in dict.fromkeys(re.findall(_IMPORT, re.sub(_INERT, " ", os.fsdecode(data)))):
            name = written.replace("\\ ", " ").partition("#")[0]
            name = os.path.expanduser(name) if name.startswith("~/") else name
            # Markup or punctuation may close the sentence; a name is tried with it and without.
            for spelling in dict.fromkeys((name, re.split(r"[]*`<]", name)[0].rstrip(".,;:!?)_~\"'"))):
                target = os.path.normpath("/" + os.path.join(os.path.dirname(path), spelling).lstrip("/"))
                place = self._import_place(self._through_config_link(target))
                # A Markdown import is a place even while it is missing, so that a file planted there later goes.
                if place.kept or os.path.isfile(target):
                    found.append(place)
        return found

    def _through_config_link(self, path: str) -> str:
        written = locations.config_folder()
        return self.config + path[len(written) :] if places.is_within(path, written) else path

    def _import_place(self, path: str) -> Place:
        in_project = places.is_within(path, self.path) and not _belongs_to_others(path, self.path)
        in_config = places.is_within(path, self.config)
        return Place(path, FILE, kept=places.is_markdown(path) and (in_project or in_config), shared=in_config)


def slug(path: str) -> str:
    """The client's name for a project's folder under ~/.claude/projects. It counts in UTF-16 units."""
    encoded = os.fsencode(path).decode(errors="replace").encode("utf-16-be")
    units = [high << 8 | low for high, low in zip(encoded[::2], encoded[1::2])]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= LONGEST_SLUG:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, suffix = min(number, 2**32 - number), ""  # as a signed 32-bit number, without the sign
    while number or not suffix:
        number, digit = divmod(number, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:LONGEST_SLUG]}-{suffix}"
