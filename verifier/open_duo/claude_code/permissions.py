"""What the client would do with one tool call under given settings."""

from __future__ import annotations

import json

from . import decision, rules
from .decision import Decision
from .file_permissions import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .rules import Rule
    from .settings import Settings


def judge(settings: Settings, tool: str, tool_input: dict[str, Any], cwd: str, mode: str | None = None) -> Decision:
    """`cwd` is the conversation's current folder. Without `mode`, that of the settings holds."""
    tool, mode = rules.current_name(tool), mode or settings.mode
    if denies := settings.whole_tool("deny", tool) or _by_parameter(settings, "deny", tool, tool_input):
        return decision.by_rules(denies)
    subject = str(tool_input.get(rules.MAIN_INPUT.get(tool, ""), ""))
    if tool in rules.SHELL_TOOLS:
        from . import shell_permissions

        verdict = shell_permissions.judge(settings, subject, cwd, mode)
    elif tool in rules.READ_TOOLS or tool in rules.EDIT_TOOLS:
        verdict = _file_tool(settings, tool, subject, cwd, mode)
    else:
        verdict = _other_tool(settings, tool, subject, mode)
    if verdict.outcome == decision.NEEDS_APPROVAL and mode == "dontAsk":
        return Decision(decision.DENIED, f"{verdict.why}, and dontAsk refuses in place of asking", verdict.rules)
    return verdict


def _by_parameter(settings: Settings, list_name: str, tool: str, tool_input: dict[str, Any]) -> list[Rule]:
    """The rules of the form Tool(parameter:value) that match."""
    found = []
    for rule in settings.specific(list_name, tool):
        name, colon, pattern = rule.specifier.partition(":")
        value = tool_input.get(name.strip())
        if colon and name != rules.MAIN_INPUT.get(tool) and isinstance(value, (str, int, float)):
            if rules.wildcard_match(pattern.strip(), value if isinstance(value, str) else json.dumps(value)):
                found.append(rule)
    return found


def _file_tool(settings: Settings, tool: str, path: str, cwd: str, mode: str) -> Decision:
    target = Target(settings, "Read" if tool in rules.READ_TOOLS else "Edit", path.replace("\0", ""), cwd)
    if denies := target.rules("deny") + target.rules("deny", "Read") + settings.whole_tool("deny", "Read"):
        return decision.by_rules(denies)
    if asks := settings.whole_tool("ask", tool) + target.rules("ask"):
        return decision.by_rules(asks)
    if mode == "bypassPermissions":
        return Decision(decision.RUNS, "the mode is bypassPermissions")
    if mode == "plan" and target.access == "Edit":
        return decision.prompt("plan mode holds every edit")
    if guard := target.guard():
        return guard
    if allows := settings.whole_tool("allow", tool):
        return decision.by_rules(allows)
    return target.by_place(mode == "acceptEdits")


def _matches(rule: Rule, subject: str) -> bool:
    if rule.tool == "WebFetch":
        from urllib.parse import urlsplit

        host = urlsplit(subject).hostname or ""
        return rule.specifier.startswith("domain:") and rules.wildcard_match(rule.specifier[7:].lower(), host)
    return rule.matches_command(subject)


def _other_tool(settings: Settings, tool: str, subject: str, mode: str) -> Decision:
    for name in rules.LISTS:
        found = settings.whole_tool(name, tool) + [r for r in settings.specific(name, tool) if _matches(r, subject)]
        if found:
            return decision.by_rules(found)
    if mode == "bypassPermissions" or tool in ("Agent", "Skill"):
        return Decision(decision.RUNS, "it needs no rule")
    return decision.prompt("no allow rule matches")
