"""Read the settings files that the client would read, and pool their rules as it does."""

from __future__ import annotations

import json
import os

from .. import common
from . import locations, settings_schema
from .rules import LISTS, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLIENT_VERSION = "2.1.358"
MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")


class Settings:
    """What is in force for a client started in `project`, and what was written but is not."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.files: list[str] = []
        self.rules: list[Rule] = []
        self.mode = "default"
        self.working_folders = [project]
        self.void_files: dict[str, str] = {}  # file: why
        self.set_aside: list[tuple[Rule, str]] = []  # sound rules that the client does not load, and why

    def specific(self, list_name: str, tool: str) -> list[Rule]:
        """The rules of one list that have the form `tool(specifier)`."""
        return [rule for rule in self.rules if rule.list == list_name and rule.tool == tool and rule.specifier]

    def whole_tool(self, list_name: str, tool: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.list == list_name and not rule.specifier and rule.names(tool)]


def _sources(project: str, root: str, managed_dir: str) -> dict[str, tuple[str, str]]:
    """Each file that may exist, lowest rank first, with its scope and the folder that a leading / means in it."""
    config = locations.config_folder()
    sources = {os.path.join(config, "settings.json"): ("user", config)}
    sources.setdefault(os.path.join(project, ".claude", "settings.json"), ("project", project))
    for folder in (project, project if root == os.path.expanduser("~") else root):
        sources[os.path.join(folder, ".claude", "settings.local.json")] = ("local", project)
    drop_ins = os.path.join(managed_dir, "managed-settings.d")
    names = sorted(os.listdir(drop_ins)) if os.path.isdir(drop_ins) else []
    managed = [os.path.join(drop_ins, name) for name in names if name.endswith(".json") and name[0] != "."]
    for path in (os.path.join(managed_dir, "managed-settings.json"), *managed):
        sources[path] = ("managed", project)
    return sources


def _read(path: str) -> Any:
    data = common.read_bytes(path)
    return json.loads(data) if data.strip() else {}


def _is_trusted(root: str) -> bool:
    try:
        state = _read(os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json"))
        return state["projects"][root]["hasTrustDialogAccepted"] is True
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return False


def load(project: str, managed_dir: str | None = None) -> Settings:
    project = os.path.realpath(project)
    root = locations.main_checkout(project) or project
    settings = Settings(project)
    documents = []
    for path, (scope, base) in _sources(project, root, managed_dir or locations.managed_folder()).items():
        if not os.path.exists(path):
            continue
        settings.files.append(path)
        try:
            document = _read(path)
            why = settings_schema.why_void(document)
        except (ValueError, RecursionError):
            why = "not JSON"
        if why:
            settings.void_files[path] = why
        else:
            documents.append((path, scope, base, document))
    managed_only = any(d.get("allowManagedPermissionRulesOnly") for _, scope, _, d in documents if scope == "managed")
    for path, scope, base, document in documents:
        permissions = document.get("permissions", {})
        untrusted = scope == "project" and not _is_trusted(root)
        for name in LISTS:
            for text in permissions.get(name, []):
                if isinstance(text, str) and not (managed_only and scope != "managed" or untrusted and name == "allow"):
                    settings.rules.append(Rule(text, name, path, base))
        mode = permissions.get("defaultMode")
        if mode in MODES and (scope in ("user", "managed") or mode not in ("auto", "bypassPermissions")):
            settings.mode = mode
    return settings
