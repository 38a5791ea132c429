"""The commands that the client runs with no rule, because it takes them for read-only."""

from __future__ import annotations

import re

from . import programs
from .read_only_flags import FLAGS
from .shell import UNKNOWN_TEXT, Word, written

_WITH_ANY_WORDS = """ls cat head tail wc diff stat du df cut tr column tac rev cmp nl od hexdump strings basename
    dirname realpath readlink cd""".split()
_WITH_GLOBS = frozenset(_WITH_ANY_WORDS + "grep egrep fgrep sha256sum sha1sum md5sum".split())
_WITH_ANY_FLAGS = frozenset(
    _WITH_ANY_WORDS
    + """paste fold expand unexpand fmt comm numfmt id uname cal uptime free nproc locale groups true false expr
    seq sleep type tsort pr find""".split()
)
_SAME_FLAGS = {"egrep": "grep", "fgrep": "grep", "fdfind": "fd", "sha1sum": "sha256sum", "md5sum": "sha256sum"}
# Programs that are read-only when their arguments, joined by spaces, have this form.
_FORMS = {
    "pwd": "",
    "which": r"(-a )?[^-]\S*( [^-]\S*)*|",
    "whoami": "",
    "arch": "",
    "history": r"\d*",
    "help": r"[\w.]*",
    "ifconfig": r"[\w.]*",
    "ip": "addr",
    "node": "-v|--version",
    "python": "--version",
    "python3": "--version",
    "claude": "-h|--help",
    "uniq": r"(-[A-Za-z]+|--[a-z-]+|-[fsw] \d+)?( -[A-Za-z]+| --[a-z-]+)*",
    "docker": r"(ps|images)( .*)?",
    "git": r"ls-remote( --tags| --heads)?|remote show -n \w+",
    "xargs": r"(-[0r] )*(echo|printf|wc|grep|head|tail)( .*)?",
    "printf": r"(?!-)([^%]|%[s%]|%\.\df)*",
    # No lone quote, no look at the environment, no modules, no standard input by name.
    "jq": r"(?![^\"]*\"[^\"]*$|.*'|.*(\benv\b|\$ENV|--run-tests|--library-path|(^| )-([L\d ]|$))).+",
    # No test of a variable, no -a or -o, and only numbers beside -eq and its kin.
    **dict.fromkeys(
        ("test", "[", "[["), r"(?!(.* )?-([vRao] |$)|.*\[|.*(\D -(eq|ne|[gl][te]) |-(eq|ne|[gl][te]) \D)).*"
    ),
}
# What the operands of a program with checked flags must be, where not anything.
_OPERANDS = {
    "date": r"\+.*",
    "hostname": "",
    "ss": "",
    "man": r"[\w.+-]+",
    "ps": r"(?![A-Za-z]*e[A-Za-z]*$).*",
    "git remote": "",
    "git reflog": "(?!expire|delete|drop|exists|write).*",
    "git branch": "",
    "git tag": "",
}


def _flag_set(listing: str) -> set[str]:
    words = listing.split()
    letters = "".join(word[1:] for word in words if word[0] == "-")
    return {f"-{letter}" for letter in letters} | {f"--{word}" for word in words if word[0] != "-"}


def _operands_if_flags_known(program: str, arguments: list[str]) -> list[str] | None:
    alone, with_value = map(_flag_set, FLAGS[program].split("|"))
    found: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        flag, equals, _ = argument.partition("=")
        if argument == "--":
            found.extend(rest)
        elif argument[:1] != "-" or argument == "-":
            found.append(argument)
        elif flag in with_value:
            needs_equals = program.startswith("git") and flag in ("--format", "--pretty")
            if not equals and (needs_equals or next(rest, "-").startswith("-")):
                return None
        elif flag in ("--merged", "--no-merged"):
            next(rest, None)
        elif program.startswith("git") and program != "git remote" and argument[1:].isdigit():
            continue
        elif program in ("grep", "rg") and argument[:2] in with_value and argument[2:].isdigit():
            continue
        elif (flag not in alone or equals) and not all(f"-{letter}" in alone for letter in argument[1:]):
            return None
    return found


def is_read_only(typed: list[Word]) -> bool:
    if not (words := programs.unwrapped(typed)):
        return False
    name, *arguments = [word.value for word in words]
    wrappers = [word.value for word in typed[: len(typed) - len(words)]]
    if not {"time", "nice", "nohup", "stdbuf"}.isdisjoint(wrappers):
        return False
    if "timeout" in wrappers and name in ("cd", "type"):  # builtins, which timeout would look for on PATH
        return False
    if name == "echo":
        return not re.search(r"\$[?$#]", written(words))
    if any(_could_expand(name, word) for word in words[1:]):
        return False
    if name == "sed":
        return programs.is_plain_sed(words)
    if name in _FORMS and not wrappers and re.fullmatch(_FORMS[name], " ".join(arguments), re.DOTALL):
        return True
    return name in _WITH_ANY_FLAGS or _has_only_known_flags(_SAME_FLAGS.get(name, name), arguments)


def _could_expand(program: str, word: Word) -> bool:
    """Whether the client fears that the shell could turn this word into a flag. Quotes do not reassure it."""
    if word.is_glob() and program not in _WITH_GLOBS:
        return True
    if UNKNOWN_TEXT in word.value and program not in _WITH_ANY_WORDS:
        return True
    if "$HOME" in word.raw and program in ("test", "[", "[[", "printf"):
        return True
    return program not in ("jq", "find") and bool(re.search(r"[$`\n]|\{[^{]*(,|\.\.)", word.value))


def _has_only_known_flags(name: str, arguments: list[str]) -> bool:
    if name == "git" and any(re.search(r"%G|%\(|signature", argument) for argument in arguments):
        return False  # a format can make git run gpg
    for length in (2, 1, 0):
        program = " ".join([name, *arguments[:length]])
        if program in FLAGS and len(arguments) >= length:
            found = _operands_if_flags_known(program, arguments[length:])
            lists = program in ("git branch", "git tag") and {"-l", "--list"}.intersection(arguments)
            form = ".*" if lists else _OPERANDS.get(program, ".*")
            return found is not None and all(re.fullmatch(form, operand, re.DOTALL) for operand in found)
    return False
