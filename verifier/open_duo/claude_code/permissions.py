"""What the client would do with one tool call under given settings."""

from __future__ import annotations

import json

from . import decision, rules
from .decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .rules import Rule
    from .settings import Settings

# Where a classifier stands in for the person, an allow rule that would let one of these run anything is set aside.
_RUN_ANY_CODE = (
    "python python2 python3 node deno bun tsx ruby perl php lua npx bunx bash sh zsh fish ssh eval exec env xargs sudo "
    "command nohup timeout time nice stdbuf setsid watch ["
).split() + ["npm run", "yarn run", "pnpm run", "bun run"]


def judge(settings: Settings, tool: str, tool_input: dict[str, Any], cwd: str, mode: str | None = None) -> Decision:
    """`cwd` is the conversation's current folder. Without `mode`, that of the settings holds."""
    tool, mode = rules.current_name(tool), settings.mode(mode)
    plans_with_classifier = settings.mode("auto") == "auto" and settings.values.get("useAutoModeDuringPlan", True)
    classified = mode == "auto" or (mode == "plan" and plans_with_classifier)
    if classified:
        settings = settings.with_rules([rule for rule in settings.rules if not _is_too_broad(rule)])

    if denies := settings.whole_tool("deny", tool) or _by_parameter(settings, "deny", tool, tool_input):
        return decision.by_rules(denies)
    verdict = _by_subject(
        settings, tool, str(tool_input.get(rules.MAIN_INPUT.get(tool, ""), "")), cwd, mode, classified
    )
    if verdict.outcome != decision.DENIED and (asks := _by_parameter(settings, "ask", tool, tool_input)):
        verdict = decision.by_rules(asks)

    if verdict.outcome == decision.NEEDS_APPROVAL and mode == "dontAsk":
        why = f"{verdict.why}, and dontAsk mode refuses in place of asking"
        return Decision(decision.DENIED, why, verdict.rules, f"Use another mode. {verdict.fix}")
    if verdict.outcome == decision.NEEDS_APPROVAL and classified and not verdict.rules:
        verdict.why += f"; in {mode} mode a classifier may answer in your place"
    return verdict


def concerns(rule: Rule, settings: Settings, tool: str, tool_input: dict[str, Any]) -> bool:
    """Whether a rule of any list is about this call or a part of it: whether, alone and as a deny, it would refuse."""
    alone = settings.with_rules([rules.Rule(rule.text, "deny", rule.file, rule.slash_base)])
    return bool(judge(alone, tool, tool_input, settings.project, "default").rules)


def _by_subject(settings: Settings, tool: str, subject: str, cwd: str, mode: str, classified: bool) -> Decision:
    # Each kind of tool loads only its own part: the hook pays for every import on every call.
    if tool in rules.SHELL_TOOLS:
        from . import shell_permissions

        return shell_permissions.judge(settings, tool, subject, cwd, mode)
    if tool in rules.READ_TOOLS or tool in rules.EDIT_TOOLS:
        from . import file_permissions

        return file_permissions.judge(settings, tool, subject, cwd, mode, classified)
    from . import named_permissions

    return named_permissions.judge(settings, tool, subject, mode, classified)


def _is_too_broad(rule: Rule) -> bool:
    if rule.list != "allow" or rule.tool not in ("Agent", *rules.SHELL_TOOLS):
        return False
    if rule.tool != "Bash" or not rule.specifier:
        return True
    if " -m " in rule.specifier and "." in rule.specifier.partition(" -m ")[2]:
        return False  # one named module of a package, such as python -m json.tool
    start = rule.specifier.partition("*")[0].partition(" -")[0].rstrip(": ")
    if rule.specifier == start + "*":
        return any(program.startswith(start) for program in _RUN_ANY_CODE if " " not in program or " " in start)
    return not rule.is_exact() and (not start or start in _RUN_ANY_CODE)


def _by_parameter(settings: Settings, list_name: str, tool: str, tool_input: dict[str, Any]) -> list[Rule]:
    """The rules of the form Tool(parameter:value) that match."""
    found = []
    for rule in settings.specific(list_name, tool):
        name, colon, pattern = rule.specifier.partition(":")
        value = tool_input.get(name)
        if colon and name not in ("command", "file_path", "path", "url") and isinstance(value, (str, int, float)):
            if rules.wildcard_match(pattern.strip(), value if isinstance(value, str) else json.dumps(value)):
                found.append(rule)
    return found
