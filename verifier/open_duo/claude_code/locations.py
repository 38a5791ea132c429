"""The folders in which Claude Code looks for settings and memory."""

from __future__ import annotations

import os
import re
import sys

from ..files import and_above

LONGEST_SLUG = 200


def config_folder() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def managed_folder() -> str:
    folders = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
    return folders.get(sys.platform, "/etc/claude-code")


def is_project(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in (".git", ".claude", "CLAUDE.md"))


def git_root(folder: str) -> str | None:
    return next((above for above in and_above(folder) if os.path.exists(os.path.join(above, ".git"))), None)


def main_checkout(folder: str) -> str | None:
    """The root of the checkout that holds `folder`; for a worktree, that of the checkout it was made from."""
    root = git_root(folder)
    if root is None:
        return None
    git_folder = os.path.join(root, _first_line(os.path.join(root, ".git")).removeprefix("gitdir: "))
    common_folder = _first_line(os.path.join(git_folder, "commondir"))
    if not common_folder:  # an ordinary checkout, or a submodule
        return root
    shared = os.path.realpath(os.path.join(git_folder, common_folder))
    return os.path.dirname(shared) if os.path.basename(shared) == ".git" else shared


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()


def settings_files(project: str, root: str, managed: str) -> list[tuple[str, str]]:
    """Each settings file that may exist, with its scope, lowest rank first. `root` is the project's main checkout."""
    local_folders = [project] if root == os.path.expanduser("~") else [project, root]
    drop_ins = os.path.join(managed, "managed-settings.d")
    names = sorted(os.listdir(drop_ins)) if os.path.isdir(drop_ins) else []
    return [
        (os.path.join(config_folder(), "settings.json"), "user"),
        (os.path.join(project, ".claude", "settings.json"), "project"),
        *((os.path.join(folder, ".claude", "settings.local.json"), "local") for folder in local_folders),
        (os.path.join(managed, "managed-settings.json"), "managed"),
        *((os.path.join(drop_ins, name), "managed") for name in names if name.endswith(".json") and name[0] != "."),
    ]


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
