"""The tools whose rules hold a name rather than a path or a command: web hosts, skills, subagents and MCP tools."""

from __future__ import annotations

import os
import re

from .. import common
from . import decision, locations
from .decision import Decision
from .rules import LISTS, Rule, wildcard_match

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

NEED_NO_RULE = ("Agent", "CronCreate", "CronList", "EnterWorktree", "ListAgents", "ToolSearch")
_SKILL_ASKS = rb"(?m)^(allowed-tools|disallowed-tools|hooks):(?![ \t]*\[\])"


def host_of(url: str) -> str:
    authority = re.split(r"[/?#\\]", url.strip().partition("://")[2])[0]
    return re.sub(r":\d*$", "", authority.rpartition("@")[2]).rstrip(".").lower()


def _host_matches(pattern: str, host: str) -> bool:
    patterns, labels = pattern.strip().rstrip(".").lower().split("."), host.split(".")
    if patterns[0] == "*" and len(labels) >= len(patterns):  # at the start it stands for any number of labels
        labels = labels[len(labels) - len(patterns) :]
    return len(patterns) == len(labels) and all(map(wildcard_match, patterns, labels))


def matches(rule: Rule, subject: str) -> bool:
    """Whether a rule's specifier covers a host, a skill or a subagent."""
    if rule.tool == "WebFetch":
        return rule.specifier.startswith("domain:") and _host_matches(rule.specifier[7:], subject)
    if rule.tool == "Skill" and rule.list != "ask":
        name = rule.specifier.removeprefix("/")
        return subject.startswith(name[:-2]) if name.endswith((" *", ":*")) else subject == name
    return rule.tool == "Agent" and rule.list == "deny" and rule.specifier == subject


def judge(settings: Settings, tool: str, subject: str, mode: str, classified: bool) -> Decision:
    if tool == "WebFetch" and not (subject := host_of(subject)):
        return Decision(decision.UNKNOWN, "this is no URL", fix="Give a whole URL, with its https://.")
    subject = subject.removeprefix("/") or ("general-purpose" if tool == "Agent" else "")
    for name in LISTS:
        found = settings.whole_tool(name, tool) + [r for r in settings.specific(name, tool) if matches(r, subject)]
        if found and name == "allow" and mode == "plan" and tool.startswith("mcp__"):
            return decision.prompt("plan mode holds an MCP tool unless its server calls it read-only")
        if found:
            return decision.by_rules(found)
    if tool == "Agent" and classified:
        return decision.prompt("this mode checks every subagent")
    if tool in NEED_NO_RULE:
        return Decision(decision.RUNS, "it needs no rule")
    if tool not in ("Skill", "WebFetch", "WebSearch") and not tool.startswith("mcp__"):
        fix = "The action must be the tool's exact name, such as Bash, Read, Edit, Write or WebFetch."
        return Decision(decision.UNKNOWN, f"{tool} is not a tool that this script knows", fix=fix)
    if mode == "bypassPermissions":
        return decision.BYPASSED
    if tool == "Skill":
        return _skill(settings, subject)
    return decision.prompt("no allow rule matches", f"WebFetch(domain:{subject})" if tool == "WebFetch" else tool)


def _skill(settings: Settings, name: str) -> Decision:
    folders = [locations.config_folder(), os.path.join(settings.project, ".claude")]
    paths = [f"{folder}/{place}" for place in (f"skills/{name}/SKILL.md", f"commands/{name}.md") for folder in folders]
    path = next(filter(os.path.isfile, paths), None)
    if path is None:
        why = "it is not among your own skills, and one from elsewhere may ask for tools"
        return Decision(decision.UNKNOWN, why, fix=f"Check the name. With Skill({name}) in allow it needs no approval.")
    front_matter = common.read_bytes(path).partition(b"\n---")[0]
    if b"\ndisable-model-invocation: true" in front_matter:
        return Decision(decision.UNKNOWN, f"{path} lets only a person start it", fix=f"Type /{name} yourself.")
    if re.search(_SKILL_ASKS, front_matter):
        return decision.prompt(f"{path} changes which tools or hooks apply", f"Skill({name})")
    return Decision(decision.RUNS, "a plain skill needs no rule")
