"""Rules that can never match as meant, and what to write instead."""

from __future__ import annotations

import os
import re

from . import path_patterns, rules
from .rules import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

    Fault = tuple[str, str]  # why the rule is dead, and what to write instead

_TOOLS = (*rules.MAIN_INPUT, "Task", "TodoWrite", "MultiEdit", "NotebookRead", "LS")
_GOVERNED_BY = {
    **dict.fromkeys(("Write", "MultiEdit", "NotebookEdit"), "Edit"),
    **dict.fromkeys(("Glob", "Grep", "LS", "NotebookRead"), "Read"),
    "Monitor": "Bash",
}
_BASH_PARAMETERS = ("run_in_background", "timeout", "description", "dangerouslyDisableSandbox")
_TOP_FOLDERS = "Users home root etc tmp usr var opt mnt nix private Volumes Library Applications dev proc".split()


def find(settings: Settings) -> list[tuple[Rule, str, str]]:
    """Each rule that can never match as meant, with why, and what to write instead."""
    everything = settings.rules + settings.untrusted
    present = {(rule.file, rule.list, rule.text) for rule in everything}
    found = list(settings.dropped)
    for rule in everything:
        if fault := fault_of(rule, settings.project):
            why, fix = fault
            for _ in range(2):  # a rule may have more faults than one
                if fix.endswith(")") and " and " not in fix:
                    fix = (fault_of(Rule(fix, rule.list, rule.file, rule.slash_base), settings.project) or ("", fix))[1]
            if (rule.file, rule.list, fix) in present:
                fix = f"Delete it: {fix} is there already."
            found.append((rule, why, fix if fix.endswith(".") else f"Change it to {fix}."))
    return found


def fault_of(rule: Rule, project: str) -> Fault | None:
    if fault := _name_fault(rule):
        return fault
    if not rule.specifier:
        return None
    if governing := _GOVERNED_BY.get(rule.tool):
        if rule.list != "allow" and re.match(r"(pattern|glob|content):", rule.specifier):
            return None
        why = f"the client consults only {governing}(...) rules for {rule.tool}"
        return why, governing + rule.text[rule.text.index("(") :]
    if rule.tool == "Bash":
        return _command_fault(rule)
    if rule.tool in ("Read", "Edit"):
        return _path_fault(rule, project)
    return _other_fault(rule)


def _name_fault(rule: Rule) -> Fault | None:
    if not re.fullmatch(r"[\w*.-]+", rule.tool):
        found = re.match(r"\s*(\w+)[\s:(]*(.*)", rule.text, re.DOTALL)
        inside = found[2].rpartition(")")[0] or found[2].strip(") ") if found else ""
        fix = (f"{found[1]}({inside})" if inside else found[1]) if found else "Delete it."
        return "it is not of the form Tool or Tool(specifier)", fix
    if "*" in rule.tool and rule.specifier:
        return "a tool's name with a * takes no specifier", "Write one rule for each tool."
    if "*" in rule.tool and rule.list == "allow" and not rule.is_within_one_server():
        return "an allow rule must name its tool or MCP server", "Write one rule for each, such as mcp__server__*."
    if rule.tool.startswith("mcp__") or "*" in rule.tool or rule.tool in _TOOLS:
        return None
    import difflib

    by_lower_case = {tool.lower(): tool for tool in _TOOLS}
    letters = sorted(rule.tool.lower())
    jumbled = [name for name in by_lower_case if sorted(name) == letters]
    for meant in jumbled or difflib.get_close_matches(rule.tool.lower()[:40], by_lower_case, 1, 0.85):
        return f"there is no tool {rule.tool}", rule.text.replace(rule.tool, by_lower_case[meant], 1)
    return None


def _command_fault(rule: Rule) -> Fault | None:
    text = rule.specifier
    stem = text.removesuffix(":*")
    if text.startswith("command:") and text != "command:*":
        return "command: is not a parameter that rules can test", f"Bash({text[8:].strip()})"
    if "\xa0" in text and not (rule.list == "allow" and rule.is_exact()):  # the client saves exact allows itself
        return "it holds a no-break space, as text from a web page may", rule.text.replace("\xa0", " ")
    if text == ":*":
        return "it has nothing before :*", "Bash"
    if stem != text and "*" in stem:
        plain = stem.replace(" :*", " *").replace(":* ", " * ").rstrip()
        fix = f"Bash({plain})" if plain.endswith("*") else f"Bash({plain}) and Bash({plain} *)"
        return "beside a closing :* any other * is just a character", fix
    if stem != text and stem.endswith(" "):
        return "a space stands before :*", f"Bash({stem.rstrip()} *)"
    if rule.is_exact() and text != text.strip():
        return "no command starts or ends with a space", f"Bash({text.strip()})"
    if (found := re.match(r"(git [\w-]+|[\w-]+):(?=.)", stem)) and found[1] not in _BASH_PARAMETERS:
        rest = stem[found.end() :] + (" *" if stem != text else "")
        gap = " * " if found[1] == "git push" and rest[0] not in "*-" else " "
        return "a colon is just a character, except in a closing :*", f"Bash({found[1]}{gap}{rest})"
    if text.partition(" ")[0].removesuffix(":*") in ("do", "done", "then", "else", "elif", "fi", "esac"):
        return "a shell keyword is no command", "Delete it. Rules match the commands inside a loop or an if."
    if not rule.is_exact() and stem == text and text.startswith(("$HOME/", "${HOME}/")):
        return "the client expands $HOME in a command but not in a rule", "Write ~/ in the rule and in the command."
    return None if rule.is_exact() else _compound_fault(rule)


def _compound_fault(rule: Rule) -> Fault | None:
    if "|" not in rule.specifier and "&&" not in rule.specifier and ";" not in rule.specifier:
        return None
    unquoted = re.sub(r"""\\.|'[^']*'?|"[^"]*"?""", "x", rule.specifier)
    if any(mark in unquoted for mark in "$`{"):
        return None  # the client may compare such a command whole
    if any(joint in unquoted for joint in ("&&", "||", ";")) or ("|" in unquoted and rule.list == "allow"):
        return "a * rule is matched against one command at a time", "Write one rule for each command in it."
    if re.search(r"[^ *]\||\|[^ *]", unquoted):
        spaced = " | ".join(part.strip() for part in rule.specifier.split("|"))
        return "the client compares a pipeline with a space on each side of |", f"Bash({spaced})"
    return None


def _path_fault(rule: Rule, project: str) -> Fault | None:
    tool, text = rule.tool, rule.specifier
    names = text.split("/")
    if text != text.strip():
        return "the spaces count as part of the path", f"{tool}({text.strip()})"
    if len(text) > 2 and text[0] == text[-1] in "\"'":
        return "the quotes count as part of the path", f"{tool}({text[1:-1]})"
    if ", " in text and "{" not in text and all(set(path) & set("./*") for path in text.split(", ")):
        return "a rule takes one path", " and ".join(f"{tool}({path})" for path in text.split(", ")[:10])
    if "\\" in text and ":" not in text and re.search(r"\\\w", text):
        return "on this system a backslash does not separate folders", f"{tool}({text})".replace("\\", "/")
    if text in (".", "./", "/", "//", "~", "~/"):
        return (
            "a folder on its own matches nothing here",
            f"{tool}({text.rstrip('/') if text[0] != '/' else text[1:]}/**)",
        )
    if text.startswith(("file_path:", "path:")):
        return "the path is not a parameter that rules can test", f"{tool}({text.partition(':')[2]})"
    if names[0] in ("$HOME", "${HOME}", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}"):
        start = "~" if "HOME" in names[0] else "."
        return "variables are not expanded", f"{tool}({'/'.join([start, *names[1:]])})"
    if ".." in names:
        base = path_patterns.split(rule, project)[0]
        whole = os.path.normpath(os.path.join(base, text.removeprefix("~").lstrip("/")))
        return "a pattern cannot climb with ..", f"{tool}(/{whole})"
    if braces := re.search(r"\{([^{},]*(?:,[^{},]*)+)\}", text):
        each = [f"{tool}({text.replace(braces[0], choice, 1)})" for choice in braces[1].split(",")[:10]]
        return "{a,b} is not expanded", " and ".join(each)
    if text.startswith("!/"):
        return "a ! rule takes back only relative rules", "Write both rules without their leading /."
    if not names[0] and names[1] and not os.path.lexists(os.path.join(rule.slash_base, names[1])):
        if names[1] in _TOP_FOLDERS:
            return f"one leading / means {rule.slash_base}, not the root of the disk", f"{tool}(/{text})"
        if rule.slash_base != project and "*" not in names[1]:
            return f"in this file a leading / means {rule.slash_base}, not the project", f"{tool}({text[1:]})"
    if rule.list == "allow" and tool == "Edit":
        from .file_permissions import is_protected

        if is_protected("/" + text) and not {"worktrees", "projects", "agent-memory", "plans"}.intersection(names):
            return "the client protects this path whatever the allow rules say", "Delete it, and approve each edit."
    return None


def _other_fault(rule: Rule) -> Fault | None:
    tool, text = rule.tool, rule.specifier
    if rule.list != "allow" and re.match(r"(?!https?:|url:|domain:)\w+:(?!\*$)", text):
        return None  # it tests a parameter
    if tool == "WebFetch":
        host = re.split("[/:]", text.removeprefix("domain:").removeprefix("url:").rpartition("://")[2])[0].strip()
        if text.replace(" ", "") != f"domain:{host}":
            return "the specifier must be domain: and a host, with no scheme, port or path", f"WebFetch(domain:{host})"
    elif tool == "WebSearch" or (tool.startswith("mcp__") and (rule.list == "allow" or ":" not in text)):
        return f"{tool} takes no specifier", tool
    elif tool in ("Agent", "Skill") and rule.list == "ask":
        return (
            f"the client does not ask about one {tool} by name",
            f"Move it to deny, or write {tool} to be asked always.",
        )
    elif tool in ("Agent", "Skill") and "*" in (text if tool == "Agent" else re.sub(r"[ :]\*$", "", text)):
        return "this * is just a character", "Write one rule for each name."
    return None
