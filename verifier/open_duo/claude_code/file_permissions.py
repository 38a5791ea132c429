"""Whether the client lets a path be read or edited, by a file tool or by a shell command."""

from __future__ import annotations

import os

from . import decision, locations, path_patterns, rules
from .decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .rules import Rule
    from .settings import Settings

_PROTECTED_FOLDERS = frozenset(".git .claude .vscode .idea .husky .cargo .devcontainer .yarn .mvn".split())
_PROTECTED_FILES = frozenset(
    """.bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc .zprofile .zshenv .zlogin .zlogout .profile
    .envrc .gitconfig .gitmodules .ripgreprc .mcp.json .claude.json .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs
    .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml
    .lefthook.yml lefthook.yaml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties .devcontainer.json
    pyrightconfig.json""".split()
)


def is_protected(path: str) -> bool:
    """Whether an edit of this path prompts in spite of any allow rule."""
    path = path.lower().replace("/.claude/worktrees/", "/")
    names = path.split("/")
    return names[-1] in _PROTECTED_FILES or not _PROTECTED_FOLDERS.isdisjoint(names) or "/.config/git/" in path


def _is_below(folders: list[str], path: str) -> bool:
    return any(path_patterns.names_below(folder, path) is not None for folder in folders)


class Target:
    """A path, and what its links lead to.

    `access` is "Read" or "Edit", as in a rule, or "Copy": the client denies a copy's source as a read, and allows it
    as an edit.
    """

    def __init__(self, settings: Settings, access: str, path: str, cwd: str, by_shell: bool = False) -> None:
        self.settings, self.access, self.cwd, self.by_shell = settings, access, cwd, by_shell
        self.path = "/" + os.path.normpath(os.path.join(cwd, os.path.expanduser(path))).lstrip("/")
        self.both = list(dict.fromkeys([self.path, os.path.realpath(self.path)]))

    def rules(self, list_name: str, access: str = "") -> list[Rule]:
        """A deny or ask needs to match the link or its target, an allow both."""
        candidates = self.settings.specific(list_name, access or self.access.replace("Copy", "Read"))
        found = [path_patterns.matching(candidates, path, self.cwd) for path in self.both]
        return [rule for some in found for rule in some] if list_name != "allow" or all(found) else []

    def _allowing(self) -> list[Rule]:
        if self.access != "Read":
            return self.rules("allow", "Edit")
        return self.rules("allow") or ([] if self.by_shell else self.rules("allow", "Edit"))

    def is_inside(self) -> bool:
        return all(_is_below(self.settings.working_folders, path) for path in self.both)

    def _is_the_clients_own(self) -> bool:
        """Whether this is in the project's auto memory or, for a read, among its transcripts."""
        moved = self.settings.values.get("autoMemoryDirectory")
        if not moved and "/projects/" not in self.path:
            return False
        root = locations.main_checkout(self.settings.project) or self.settings.project
        own = os.path.join(locations.config_folder(), "projects", locations.slug(root))
        memory = os.path.expanduser(moved) if moved else os.path.join(own, "memory")
        folders = [memory, own] if self.access == "Read" else [memory] if self.path.endswith(".md") else []
        return all(_is_below(folders, path) for path in self.both)

    def guard(self) -> Decision | None:
        """The prompt that an edit meets whatever the allow rules say."""
        if self.access == "Read" or self._is_the_clients_own():
            return None
        if protected := next(filter(is_protected, self.both), None):
            return decision.prompt(f"the client protects {protected}, whatever the allow rules say")
        if _is_below(self.settings.working_folders, self.path) and not self.is_inside() and not self._allowing():
            return decision.prompt(f"{self.path} leads out of the working folders through a link")
        return None

    def by_place(self, may_edit_inside: bool) -> Decision:
        """The decision once no deny, ask or guard has spoken."""
        inside = self.is_inside()
        if inside and (self.access == "Read" or may_edit_inside):
            return Decision(decision.RUNS, "it is inside the working folders")
        if self._is_the_clients_own():
            return Decision(decision.RUNS, "it is the client's own memory")
        if allowing := self._allowing():
            return decision.by_rules(allowing)
        if not inside:
            rule = f"{self.access.replace('Copy', 'Edit')}(/{self.both[-1]})"
            return decision.prompt(f"{self.both[-1]} is outside the working folders", rule)
        return decision.prompt(f"no allow rule covers an edit of {self.path}", f"Edit(/{self.path})")


def judge(settings: Settings, tool: str, path: str, cwd: str, mode: str, classified: bool) -> Decision:
    if "\0" in path or len(path) > path_patterns.LONGEST_PATH:
        return Decision(decision.UNKNOWN, "no file can have this path")
    target = Target(settings, "Read" if tool in rules.READ_TOOLS else "Edit", path, cwd)
    if denies := target.rules("deny") + target.rules("deny", "Read") + settings.whole_tool("deny", "Read"):
        return decision.by_rules(denies)
    if (
        target.access == "Read"
        and settings.values.get("blockReadsOutsideWorkingDirectories")
        and not target.is_inside()
    ):
        why = "blockReadsOutsideWorkingDirectories is set"
        return Decision(decision.DENIED, why, fix="Add its folder to additionalDirectories.")
    if asks := settings.whole_tool("ask", tool) + target.rules("ask"):
        return decision.by_rules(asks)
    verdict = _unrestricted(settings, tool, target, mode, classified)
    if verdict.outcome == decision.RUNS and tool in ("Grep", "Glob"):
        why = f"the settings let it run, but the client tested offers {tool} only when started with --tools"
        return Decision(decision.UNKNOWN, why, fix="Ask about the same search as a Bash command.")
    return verdict


def _unrestricted(settings: Settings, tool: str, target: Target, mode: str, classified: bool) -> Decision:
    if mode == "bypassPermissions":
        return decision.BYPASSED
    if target.access == "Edit" and mode == "plan":
        return decision.prompt("plan mode holds every edit")
    if guard := target.guard():
        return guard
    # As an allow, Tool(*) stops at the working folders, where the bare name does not.
    if allows := [rule for rule in settings.whole_tool("allow", tool) if "(" not in rule.text or target.is_inside()]:
        return decision.by_rules(allows)
    if target.access == "Read" and classified:
        return Decision(decision.RUNS, f"{mode} mode lets any file be read")
    return target.by_place(mode in decision.EDITING_MODES)
