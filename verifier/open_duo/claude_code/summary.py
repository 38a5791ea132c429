"""The lines that explain_permissions.py prints for a person, from its JSON report."""

from __future__ import annotations

from .. import cli, common, display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .rules import Rule

MOST_SHOWN = 20
NOT_SEEN = [
    "command-line flags",
    "approvals given in a conversation",
    "hooks",
    "the Bash sandbox",
    "policy from a server or MDM",
    "schema errors not yet observed",
]
SWALLOWED_FIX = (
    "Narrow the deny or ask rule if the call is meant to run, else delete the allow. Another allow will not help."
)


def swallowed_as_json(allow: Rule, by: list[Rule]) -> common.Json:
    why = f"the {by[0].list} rule {by[0].text} in {by[0].file} matches all that it does, and comes first"
    fix = f"Narrow that {by[0].list} rule, or delete this one."
    return {**allow.as_json(), "by": [rule.as_json() for rule in by[:MOST_SHOWN]], "why": why, "fix": fix}


def of_settings(report: common.Json, flags: list[str]) -> list[str]:
    kinds = (("void_files", "void file"), ("dead_rules", "dead rule"), ("swallowed_allows", "swallowed allow"))
    counts = ", ".join(display.count(len(report[key]), name) for key, name in kinds if report[key])
    files = display.count(len(report["files"]), "settings file")
    lines = [
        f"FOUND: {counts}, in {files}." if counts else f"OK: no dead rule, void file or swallowed allow in {files}."
    ]
    lines += _void_files(report)
    for file in report["files"]:
        found = [item for item in report["dead_rules"] + report["swallowed_allows"] if item["file"] == file]
        if found:
            lines += [f"{file}:", *_rule_findings(found)]
        elif all(void["file"] != file for void in report["void_files"]):
            lines.append(f"{file}: fine.")
    example = cli.command("explain_permissions", *flags, "--right", "Bash", "git push")
    return [*lines, *_caveats(report), "To see what decides one call:", f"  {example}"]


def _rule_findings(found: list[common.Json]) -> list[str]:
    """One file's findings, those with one cause together, and denies first since they guard something."""
    by_cause: dict[str, list[common.Json]] = {}
    for item in sorted(found, key=lambda item: item["list"] != "deny"):
        by_cause.setdefault(item["why"], []).append(item)
    lines = []
    for why, items in list(by_cause.items())[:MOST_SHOWN]:
        lines.append(f"  No effect, since {display.shorten(why, 400)}:")
        lines += [f"    {_rule(item)}  ->  {display.shorten(item['fix'])}" for item in items[: MOST_SHOWN // 2]]
        lines += _the_rest(len(items) - MOST_SHOWN // 2, "    ")
    return lines + _the_rest(len(by_cause) - MOST_SHOWN, "  ")


def of_rights(report: common.Json) -> list[str]:
    lines = [] if report["rights"] else ["OK: the contract's open items need no right."]
    rights = sorted(report["rights"], key=lambda right: right["outcome"] == "runs")
    for right in rights[:MOST_SHOWN]:
        lines.append(f"{right['outcome'].upper()}: {right['action']} {display.shorten(right['resource'])}")
        lines.append(f"  Why: {display.shorten(right['why'], 400)}.")
        lines += [f"  {_rule(rule)} in {rule['file']}" for rule in right["rules"][:MOST_SHOWN]]
        lines += [f"  {display.shorten(right['fix'], 400)}"] if right["fix"] else []
    lines += _the_rest(len(rights) - MOST_SHOWN, "") + _void_files(report)
    if idle := len(report["dead_rules"] + report["swallowed_allows"]):
        lines.append(f"Also: {display.count(idle, 'rule has', 'rules have')} no effect. The JSON lists them.")
    return lines + _caveats(report)


def _rule(item: common.Json) -> str:
    return f"{item['list']} {display.shorten(item['rule'])}"


def _the_rest(number: int, indent: str) -> list[str]:
    return [f"{indent}The JSON lists {number:,} more."] if number > 0 else []


def _void_files(report: common.Json) -> list[str]:
    lines = []
    for void in report["void_files"]:
        lines.append(f"{void['file']}: Claude Code ignores this whole file, its denies and hooks included.")
        lines.append(f"  Why: {display.shorten(void['why'])}. {void['fix']}")
    return lines


def _caveats(report: common.Json) -> list[str]:
    no_files = "Claude Code finds no settings from here. If it starts in another folder, pass --project."
    return [
        *[no_files] * (not report["files"]),
        *(f"Warning: {warning}." for warning in report["warnings"][:MOST_SHOWN]),
        f"This models Claude Code {report['client_version']} in {report['mode']} mode, started in {report['project']}.",
        f"It cannot see: {', '.join(report['not_seen'])}.",
    ]
