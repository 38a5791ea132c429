"""The folders in which Claude Code looks for settings and memory."""

from __future__ import annotations

import os
import sys


def config_folder() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def managed_folder() -> str:
    folders = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
    return folders.get(sys.platform, "/etc/claude-code")


def ancestors(folder: str) -> list[str]:
    """An absolute folder and each one above it, nearest first."""
    chain = [folder]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def git_root(folder: str) -> str | None:
    return next((above for above in ancestors(folder) if os.path.exists(os.path.join(above, ".git"))), None)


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


def settings_files(project: str) -> list[str]:
    folders = dict.fromkeys((project, main_checkout(project) or project))
    return [
        os.path.join(config_folder(), "settings.json"),
        os.path.join(project, ".claude", "settings.json"),
        *(os.path.join(folder, ".claude", "settings.local.json") for folder in folders),
        os.path.join(managed_folder(), "managed-settings.json"),
    ]
