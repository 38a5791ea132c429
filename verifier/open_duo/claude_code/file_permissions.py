"""Whether the client lets a path be read or edited, by a file tool or by a shell command."""

from __future__ import annotations

import os

from . import decision, path_patterns
from .decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .rules import Rule
    from .settings import Settings

_PROTECTED_FOLDERS = frozenset(".git .claude .vscode .idea .husky".split())
_PROTECTED_FILES = frozenset(
    ".bashrc .bash_profile .zshrc .zprofile .profile .gitconfig .gitmodules .ripgreprc .mcp.json .claude.json".split()
)


class Target:
    """A path, and what its links lead to. `access` is "Read" or "Edit", as in a rule."""

    def __init__(self, settings: Settings, access: str, path: str, cwd: str) -> None:
        self.settings, self.access, self.cwd = settings, access, cwd
        self.path = os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
        self.both = list(dict.fromkeys([self.path, os.path.realpath(self.path)]))

    def rules(self, list_name: str, access: str = "") -> list[Rule]:
        """A deny or ask needs to match the link or its target, an allow both."""
        rules = self.settings.specific(list_name, access or self.access)
        found = [path_patterns.matching(rules, path, self.cwd) for path in self.both]
        return [rule for some in found for rule in some] if list_name != "allow" or all(found) else []

    def allowing(self) -> list[Rule]:
        return self.rules("allow") or self.rules("allow", "Edit")

    def _is_inside(self, path: str) -> bool:
        return any(path_patterns.names_below(folder, path) is not None for folder in self.settings.working_folders)

    def is_inside(self) -> bool:
        return all(map(self._is_inside, self.both))

    def guard(self) -> Decision | None:
        """The prompt that an edit meets whatever the allow rules say."""
        if self.access != "Edit":
            return None
        for path in self.both:
            names = path.lower().replace("/.claude/worktrees/", "/").split("/")
            if names[-1] in _PROTECTED_FILES or _PROTECTED_FOLDERS.intersection(names):
                return decision.prompt(f"the client protects {path}, whatever the allow rules say")
        if self._is_inside(self.path) and not self.is_inside() and not self.allowing():
            return decision.prompt(f"{self.path} leads out of the working folders through a link")
        return None

    def by_place(self, may_edit_inside: bool) -> Decision:
        """The decision once no deny, ask or guard has spoken."""
        inside = self.is_inside()
        if inside and (self.access == "Read" or may_edit_inside):
            return Decision(decision.RUNS, "it is inside the working folders")
        if allowing := self.allowing():
            return decision.by_rules(allowing)
        why = (
            f"no allow rule covers an edit of {self.path}" if inside else f"{self.path} is outside the working folders"
        )
        return decision.prompt(why, f"{self.access}(/{self.both[-1]})")
