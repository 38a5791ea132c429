"""Read the settings files that the client would read, and pool their rules as it does."""

from __future__ import annotations

import json
import os

from .. import common
from . import locations, settings_file, settings_schema
from .rules import LISTS, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Settings:
    """What is in force for a client started in `project`, and what was written but is not."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.files: list[str] = []
        self.rules: list[Rule] = []
        self.working_folders = [project]
        self.values: dict[str, Any] = {}  # single values, those inside "permissions" too, from the highest file
        self.void_files: dict[str, tuple[str, str]] = {}  # by file: why, and the fix
        self.untrusted: list[Rule] = []  # allow rules that wait for the folder to be trusted
        self.dropped: list[tuple[Rule, str, str]] = []  # entries that the client never loads: why, and the fix
        self.warnings: list[str] = []

    def with_rules(self, rules: list[Rule]) -> Settings:
        other = Settings(self.project)
        vars(other).update(vars(self), rules=rules)
        return other

    def specific(self, list_name: str, tool: str) -> list[Rule]:
        """The rules of one list that have the form `tool(specifier)`."""
        return [rule for rule in self.rules if rule.list == list_name and rule.tool == tool and rule.specifier]

    def whole_tool(self, list_name: str, tool: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.list == list_name and not rule.specifier and rule.names(tool)]

    def mode(self, chosen: str | None = None) -> str:
        """The mode that holds when `chosen` is asked for, or none is."""
        mode = chosen or self.values.get("defaultMode", "default")
        switch = {"auto": "disableAutoMode", "bypassPermissions": "disableBypassPermissionsMode"}.get(mode)
        return "default" if mode == "manual" or switch in self.values else mode


class _Source:
    """One settings file. `slash_base` is the folder that a leading / means in its path rules."""

    def __init__(self, path: str, scope: str, slash_base: str) -> None:
        self.path, self.scope, self.slash_base = path, scope, slash_base
        self.values: dict[str, Any] = {}


def load(project: str, managed_dir: str | None = None) -> Settings:
    settings = Settings(os.path.realpath(project))
    root = locations.main_checkout(settings.project) or settings.project
    sources = _sources(settings.project, root, os.path.abspath(managed_dir or locations.managed_folder()))
    for source in sources:
        settings.files.append(source.path)
        source.values = _values(source, settings)
    managed = [source for source in sources if source.scope == "managed"]
    only_managed = [source.path for source in managed if source.values.get("allowManagedPermissionRulesOnly")]
    for source in sources:
        rules = _rules(source, settings)
        folders = source.values.get("additionalDirectories", [])
        if only_managed and source not in managed:
            why = f"{only_managed[-1]} sets allowManagedPermissionRulesOnly"
            settings.dropped += [(rule, why, "Have it added to the managed settings, or delete it.") for rule in rules]
            rules = []
        grants = [rule for rule in rules if rule.list == "allow"]
        if (grants or folders) and _comes_with_the_checkout(source, root) and not _is_trusted(root):
            settings.untrusted += grants
            settings.warnings.append(
                f"{source.path}: its allow rules and added folders do not count until you start Claude Code in "
                f"{root} and trust the folder"
            )
            rules, folders = [rule for rule in rules if rule.list != "allow"], []
        settings.rules += rules
        _add_folders(folders, source, settings)
        _add_single_values(source, settings)
    return settings


def _sources(project: str, root: str, managed_dir: str) -> list[_Source]:
    """The files that exist, lowest rank first."""
    once: dict[str, _Source] = {}  # started in the home folder, the user's file is the project's too
    for path, scope in locations.settings_files(project, root, managed_dir):
        if os.path.exists(path):
            once.setdefault(path, _Source(path, scope, locations.config_folder() if scope == "user" else project))
    return list(once.values())


def _values(source: _Source, settings: Settings) -> dict[str, Any]:
    """The file's keys and those of its "permissions" in one dict: empty if the client drops the file."""
    try:
        document, replaced = settings_file.parse(source.path)
    except settings_file.Void as void:
        settings.void_files[source.path] = void.args
        return {}
    faults = list(settings_schema.faults(document))
    if faults and source.scope == "managed" and isinstance(document, dict):
        document = _without_faults(document)
        settings.warnings += [f"{source.path}: {why}, so the client skips that key. {fix[:-1]}" for why, fix in faults]
    elif faults:
        settings.void_files[source.path] = faults[0]
        return {}
    permissions = document.get("permissions", {})
    in_force = {name: {text for text in permissions.get(name, ()) if isinstance(text, str)} for name in LISTS}
    for text, name, why in settings_file.misplaced_rules(document, replaced):
        if text not in in_force[name]:
            fix = f'Move it into the one "{name}" list in "permissions".'
            settings.dropped.append((Rule(text, name, source.path, source.slash_base), why, fix))
    for key in (*LISTS, "additionalDirectories", "defaultMode", "disableBypassPermissionsMode"):
        if document.pop(key, None) and key not in LISTS:
            settings.warnings.append(f'{source.path}: {key} has no effect at the top level. Move it into "permissions"')
    return {**document, **{key: value for key, value in permissions.items() if key in settings_schema.PERMISSIONS}}


def _without_faults(document: dict[str, Any]) -> dict[str, Any]:
    def sound(part: dict[str, Any]) -> bool:
        return next(settings_schema.faults(part), None) is None

    if isinstance(permissions := document.get("permissions"), dict):
        document["permissions"] = {
            key: value for key, value in permissions.items() if sound({"permissions": {key: value}})
        }
    return {key: value for key, value in document.items() if sound({key: value})}


def _rules(source: _Source, settings: Settings) -> list[Rule]:
    rules = []
    for name in LISTS:
        for entry in source.values.get(name, []):
            if isinstance(entry, str):
                rules.append(Rule(entry, name, source.path, source.slash_base))
            else:
                from ..fields import describe

                stray = Rule(describe(entry), name, source.path, source.slash_base)
                settings.dropped.append((stray, "a rule must be a string", 'Write "Tool" or "Tool(specifier)".'))
    return rules


def _add_folders(folders: list[str], source: _Source, settings: Settings) -> None:
    for folder in folders:
        if folder == "//":
            settings.warnings.append(f'{source.path}: the added folder "//" has no effect. Write "/"')
        elif folder.isprintable():
            path = os.path.abspath(os.path.join(settings.project, os.path.expanduser(folder)))
            settings.working_folders += [path, os.path.realpath(path)]


def _add_single_values(source: _Source, settings: Settings) -> None:
    values = dict(source.values)
    if source.scope in ("project", "local") and values.get("defaultMode") in ("auto", "bypassPermissions"):
        settings.warnings.append(
            f"{source.path}: defaultMode {values.pop('defaultMode')} has no effect in a project's file. "
            "Delete it, or set it in your user settings"
        )
        if (settings.values.get("defaultMode"), source.values["defaultMode"]) == ("bypassPermissions", "auto"):
            values["defaultMode"] = "default"
    settings.values.update(values)


def _comes_with_the_checkout(source: _Source, root: str) -> bool:
    index = os.path.join(root, ".git", "index")
    if source.scope == "local" and os.path.isfile(index):
        return os.fsencode(os.path.relpath(source.path, root)) + b"\0" in common.read_bytes(index)
    return source.scope == "project"


def _is_trusted(root: str) -> bool:
    path = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")
    try:
        return json.loads(common.read_bytes(path))["projects"][root]["hasTrustDialogAccepted"] is True
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return False
