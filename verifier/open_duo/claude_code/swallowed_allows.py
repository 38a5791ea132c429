"""Allow rules that a deny or an ask covers whole, so that they never decide."""

from __future__ import annotations

from .. import common
from . import dead_rules, path_patterns
from .rules import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

MOST_PAIRS = 1_000_000  # of an allow rule and a deny or ask rule for one tool
_ANY = "\ue000"  # stands in a sample for whatever a * could be: only another * matches it


def find(settings: Settings) -> dict[Rule, list[Rule]]:
    """Each allow rule that never decides, with the deny and ask rules that match all that it does."""
    carved = {(rule.file, rule.list) for rule in settings.rules if rule.specifier.startswith("!")}
    whole_tool, specific = dict[str, list[Rule]](), dict[tuple[str, str], list[Rule]]()
    for rule in settings.rules:
        if rule.list != "allow" and not rule.specifier:
            whole_tool.setdefault("*" if "*" in rule.tool else _tool_or_server(rule), []).append(rule)
        elif rule.list != "allow" and not (rule.tool != "Bash" and (rule.file, rule.list) in carved):
            specific.setdefault(_shelf(rule), []).append(rule)
            if (rule.tool, rule.list) == ("Read", "deny"):
                specific.setdefault(("Edit", ""), []).append(rule)
    comparisons, pairs = [], 0
    for allow in (rule for rule in settings.rules + settings.untrusted if rule.list == "allow"):
        whole = whole_tool.get("*", []) + whole_tool.get(_tool_or_server(allow), [])
        shelves = dict.fromkeys((_shelf(allow), (allow.tool, "")))
        candidates = [rule for shelf in shelves for rule in specific.get(shelf, ())]
        pairs += len(whole) + len(candidates)
        if pairs > MOST_PAIRS:
            raise common.Error(f"{allow.file}: more than {MOST_PAIRS:,} pairs of rules to compare. Merge some with *.")
        comparisons.append((allow, whole, candidates))
    found = {}
    for allow, whole, candidates in comparisons:
        by = [rule for rule in whole if _takes_the_tool(rule, allow)]
        by += _covering(candidates, allow, settings.project) if candidates else []
        if by and not dead_rules.fault_of(allow, settings.project):
            found[allow] = by
    return found


def _tool_or_server(rule: Rule) -> str:
    return "__".join(rule.tool.split("__")[:2])


def _shelf(rule: Rule) -> tuple[str, str]:
    """A Bash rule that spells out its first word can cover only rules that start with the same one."""
    words = rule.specifier.removesuffix(":*").split() if rule.tool == "Bash" else []
    return rule.tool, words[0] if words and set(words[0]).isdisjoint("*\\") else ""


def _takes_the_tool(rule: Rule, allow: Rule) -> bool:
    tools = [allow.tool.replace("*", _ANY)]
    if allow.tool == "Edit" and allow.specifier:
        tools.append("Write")  # a path rule serves that tool too, and the bare name does not
    if allow.tool.startswith("mcp__") and allow.tool.count("__") == 1:
        tools = [f"{allow.tool}__{_ANY}"]
    return all(map(rule.names, tools))


def _covering(candidates: list[Rule], allow: Rule, project: str) -> list[Rule]:
    """The candidates that match samples in which every wildcard of the allow rule is something unguessable."""
    if allow.tool in ("Read", "Edit"):
        if not allow.specifier or allow.specifier.startswith("!"):
            return []
        base, patterns = path_patterns.split(allow, project)
        pattern = "/" + "/".join(patterns)
        paths = {pattern.replace("/**/", gap) for gap in ("/", f"/{_ANY}/{_ANY}/")}
        paths = {base.rstrip("/") + path.replace("*", _ANY * 9) for path in paths}
        if allow.specifier.endswith(("/", "/**")):
            paths = {f"{path}/{_ANY * 9}" for path in paths}
        matches = [path_patterns.matching(candidates, path[: path_patterns.LONGEST_PATH], project) for path in paths]
        return [rule for rule in matches[0] if all(rule in found for found in matches)]
    if allow.tool == "Bash":
        patterns = allow.command_patterns() if allow.specifier else ["*"]
        for sample in [allow.specifier] if allow.specifier and allow.is_exact() else patterns:
            candidates = [rule for rule in candidates if rule.matches_command(sample.replace("*", _ANY))]
        return candidates
    from .named_permissions import matches as covers

    name = allow.specifier.removeprefix("domain:").lower() if allow.tool == "WebFetch" else allow.specifier
    return [rule for rule in candidates if covers(rule, (name or "*").replace("*", _ANY))]
