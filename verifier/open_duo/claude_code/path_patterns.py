"""The specifiers of Read and Edit rules: gitignore patterns below a base folder, in any letter case."""

from __future__ import annotations

import functools
import os
import re

from .rules import Rule, wildcard_match

LONGEST_PATH = 4096


@functools.cache
def split(rule: Rule, cwd: str) -> tuple[str, list[str]]:
    """The folder that a rule starts from, and one pattern for each name below it."""
    pattern, base, anchored = rule.specifier, cwd, False
    for prefix, folder in (("//", "/"), ("~/", os.path.expanduser("~")), ("/", rule.slash_base)):
        if pattern.startswith(prefix):
            base, anchored, pattern = folder, True, pattern[len(prefix) :]
            break
    anchored = anchored or pattern.startswith("!/")
    names = [name for name in pattern.removeprefix("!").removeprefix("./").lower().split("/") if name]
    if len(names) > 1 and names[-1] == "**":  # a folder's match covers its contents anyway
        names.pop()
        anchored = anchored or rule.list == "allow"
    if names[-1:] == ["**"]:
        names.append("*")
    return base, ["**", *names] if len(names) == 1 and not anchored else names


def names_below(folder: str, path: str) -> list[str] | None:
    """The names that lead from `folder` down to `path`, or None if it lies elsewhere."""
    prefix = folder.rstrip("/") + "/"
    if not (path + "/").startswith(prefix):
        return None
    return [name for name in path[len(prefix) :].split("/") if name]


def _name_matches(pattern: str, name: str) -> bool:
    if "?" not in pattern and "[" not in pattern and "\\" not in pattern:
        return wildcard_match(pattern, name)
    import fnmatch

    # In fnmatch's terms. To the client only ^ negates a set; ! is a member.
    def respell(found: re.Match[str]) -> str:
        if found[1]:
            return f"[{found[1]}]" if found[1] in "*?[" else found[1]
        return "[!" if found[0] == "[^" else "[\0!"

    return fnmatch.fnmatchcase(name, re.sub(r"\\([\W_])|\[[!^]", respell, pattern))


def _matching_depths(patterns: list[str], names: list[str]) -> set[int]:
    """How many of the leading names the patterns can stand for."""
    depths = {0} if patterns else set()
    for pattern in patterns:
        if not depths:
            break
        if pattern == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(names) and _name_matches(pattern, names[depth])}
    return depths


def matching(rules: list[Rule], path: str, cwd: str) -> list[Rule]:
    """The rules that match an absolute path or a folder above it, less those that a later `!` rule takes back."""
    hits: dict[tuple[str, bool, int], list[Rule]] = {}
    path = path.lower()
    for rule in rules:
        base, patterns = split(rule, cwd)
        if any(pattern not in path for pattern in patterns if pattern.isalnum()):
            continue  # most rules fail on a plain name, which is quick to see
        names = names_below(base.lower(), path) or []
        only_folders = rule.specifier.endswith("/")  # the client never takes the last name for a folder
        if rule.list == "allow" and rule.specifier.startswith("#"):
            continue
        for depth in sorted(_matching_depths(patterns, names[:-1] if only_folders else names)):
            # A ! rule reaches only the relative rules of its own file.
            at_this_depth = hits.setdefault((rule.file, rule.specifier.startswith(("/", "~/")), depth), [])
            if rule.specifier.startswith("!"):
                at_this_depth.clear()
            else:
                at_this_depth.append(rule)
    return list(dict.fromkeys(rule for found in hits.values() for rule in found))
