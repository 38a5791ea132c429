"""The commands that the client runs with no rule, because it takes them for read-only."""

from __future__ import annotations

import re

from . import programs
from .read_only_flags import FLAGS
from .shell import UNKNOWN_TEXT, Word, written

_WITH_GLOBS = frozenset(
    "ls cat head tail wc diff stat du df cut tr column tac rev cmp nl od hexdump strings basename dirname realpath "
    "readlink echo grep egrep fgrep sha256sum sha1sum md5sum cd".split()
)
_WITH_ANY_FLAGS = frozenset(
    "ls cat head tail wc diff stat du df cut tr column tac rev cmp nl od hexdump strings basename dirname realpath "
    "readlink which paste fold expand unexpand fmt comm numfmt id uname cal uptime free nproc locale groups true false "
    "expr seq sleep type tsort pr find".split()
)
_SAME_FLAGS = {"egrep": "grep", "fgrep": "grep", "fdfind": "fd", "sha1sum": "sha256sum", "md5sum": "sha256sum"}
# Programs that are read-only when their arguments, joined by spaces, have this form.
_FORMS = {
    "pwd": "",
    "whoami": "",
    "arch": "",
    "cd": r"[^\n]*",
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
    "git": "ls-remote",
    "printf": r"(?!-)([^%]|%[s%])*",
    "jq": r"(?!.*(\benv\b|--(rawfile|slurpfile|run-tests|library-path)|(^| )-L)).+",
    **dict.fromkeys(("test", "[", "[["), r"(?!(.* )?-[vRao] ).*"),
}
# What the operands of a program with checked flags must be, where not anything.
_OPERANDS = {
    "date": r"\+.*",
    "hostname": "",
    "ss": "",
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
    found, rest = [], iter(arguments)
    for argument in rest:
        flag, equals, _ = argument.partition("=")
        if argument == "--":
            found.extend(rest)
        elif argument[:1] != "-" or argument == "-":
            found.append(argument)
        elif flag in with_value:
            if not equals and (flag in ("--format", "--pretty") or next(rest, "-").startswith("-")):
                return None
        elif flag in ("--merged", "--no-merged"):
            next(rest, None)
        elif program.startswith("git") and argument[1:].isdigit():
            continue
        elif program in ("grep", "rg") and argument[:2] in with_value and argument[2:].isdigit():
            continue
        elif (flag not in alone or equals) and not all(f"-{letter}" in alone for letter in argument[1:]):
            return None
    return found


def is_read_only(words: list[Word]) -> bool:
    while words[1:] and words[0].value in ("timeout", "command", "builtin") or words[1:] and words[0].assigns():
        inner = programs.unwrapped(words)
        if inner == words:
            return False
        words = inner
    name, *arguments = [word.value for word in words]
    if name == "echo":
        return "$?" not in written(words) and "$text" not in arguments
    if name not in _WITH_GLOBS and any(word.is_glob() for word in words):
        return False
    if name != "jq" and any(re.search(rf"[$`{UNKNOWN_TEXT}]|\{{.*(,|\.\.)", argument) for argument in arguments):
        return False
    if name == "xargs":
        inner = programs.layers(words)[1:]
        flags = {word.raw for word in words[1 : len(words) - len(inner[0])]} if inner else {"?"}
        return flags <= {"-0", "-r"} and inner[0][0].value in ("echo", "printf", "wc", "grep", "head", "tail")
    if name == "sed":
        return programs.is_plain_sed(words)
    if name in _WITH_ANY_FLAGS or (name in _FORMS and re.fullmatch(_FORMS[name], " ".join(arguments), re.DOTALL)):
        return True
    for length in (2, 1, 0):
        program = " ".join([_SAME_FLAGS.get(name, name), *arguments[:length]])
        if program in FLAGS and len(arguments) >= length:
            found = _operands_if_flags_known(program, arguments[length:])
            lists = program in ("git branch", "git tag") and {"-l", "--list"}.intersection(arguments)
            form = ".*" if lists else _OPERANDS.get(program, ".*")
            return found is not None and all(re.fullmatch(form, operand, re.DOTALL) for operand in found)
    return False
