"""What the client knows about programs: which start another, which only read, and which words name files."""

from __future__ import annotations

import re

from .shell import UNKNOWN_TEXT, Unreadable, Word, written

# Programs that start another: their flags that take a value, and how many words then come before the other's name.
_WRAPPERS = {
    "timeout": ("-s -k --signal --kill-after", 1),
    "time": ("", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "noglob": ("", 0),
}
_PLAIN_USE = {"timeout": r"(-[sk] \w+ |--(signal|kill-after)=\w+ |--foreground )*\d[\d.]*[smhd]?", "time": ""}
# A deny or ask rule sees past these too. An allow rule does not.
_LAUNCHERS = {
    **_WRAPPERS,
    "env": ("-u -C", 0),
    "sudo": ("-u -g -C -D -h -p -R -T -U", 0),
    "doas": ("-u", 0),
    "xargs": ("-a -d -E -I -L -n -P -s", 0),
    "exec": ("-a", 0),
    "watch": ("-n", 0),
    "setsid": ("", 0),
    "ionice": ("-c -n", 0),
    "flock": ("-w -E", 1),
    "strace": ("-e -o -p -s", 0),
    "taskset": ("", 1),
    "chrt": ("", 1),
}
_MOST_LAYERS = 20
_HARMLESS_VARIABLES = frozenset(
    "NODE_ENV CI LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME TZ TERM COLORTERM NO_COLOR FORCE_COLOR RUST_LOG RUST_BACKTRACE "
    "GOOS GOARCH CGO_ENABLED GO111MODULE GOEXPERIMENT PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTEST_DEBUG "
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD ANTHROPIC_API_KEY CHARSET LS_COLORS LSCOLORS GREP_COLOR GREP_COLORS GCC_COLORS "
    "TIME_STYLE BLOCK_SIZE BLOCKSIZE COLUMNS LINES CLICOLOR CLICOLOR_FORCE DEBIAN_FRONTEND GIT_TERMINAL_PROMPT".split()
)
_SEE_THROUGH = ("env", *_WRAPPERS)
_READS_FILES = frozenset(
    "ls cat head tail grep egrep fgrep rg find wc diff stat sort uniq cut paste column tac rev fold expand unexpand "
    "fmt comm cmp numfmt nl od hexdump strings file jq sha256sum sha1sum md5sum base64 tsort pr awk man sed cd".split()
)
_EDITS_FILES = frozenset("rm rmdir mkdir touch cp mv tee".split())
# Programs whose first operand is a pattern or a script: the flags that give it instead, and others that take a value.
_GREP = ("-e --regexp -f --file", "-A -B -C -m -d -D -g -t -T --glob --type")
_SCRIPT_FIRST = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), _GREP),
    "sed": ("-e --expression -f --file", ""),
    "awk": ("-f", "-F -v"),
    "jq": ("-f --from-file", "--indent --arg --argjson"),
}
_VALUE_FLAGS = {"cut": "-d -f -c -b", "paste": "-d", "column": "-s -o -c"}
_EVALUATE_WORDS = "printf export declare local typeset readonly read unset set awk sed find".split()
_RUNS_COMMANDS_IF = {
    "find": "^-(exec|ok|delete|fprint|fls|files0)",
    "awk": r'system ?\(|^-f|\| *(getline|")',
    "jq": r"system ?\(|^-f|^--(from-file|rawfile|slurpfile)",
}
_FIND_PATH_FLAGS = "-path -ipath -wholename -newer -anewer -cnewer -samefile -lname".split()


def _past(words: list[Word], table: dict[str, tuple[str, int]]) -> list[Word]:
    """The command that the first word starts, if `table` knows it to start one."""
    if not words or words[0].value not in table or [word.value for word in words[:2]] == ["command", "-v"]:
        return []
    value_flags, skipped = table[words[0].value]
    index = 1
    while index < len(words) and words[index].value.startswith("-"):
        index += 2 if words[index].value in value_flags.split() else 1
    flags_and_amount = " ".join(word.value for word in words[1 : index + skipped])
    if table is _WRAPPERS and not re.fullmatch(_PLAIN_USE.get(words[0].value, ".*"), flags_and_amount):
        return []
    return words[index + skipped :]


def _sets_harmless(word: Word) -> bool:
    name = word.assigns()
    if name in ("LANG", "LC_ALL", "LC_CTYPE"):
        return bool(re.fullmatch(r"\w+=(C|POSIX|[\w]+\.(UTF-8|utf8))", word.raw))
    return name in _HARMLESS_VARIABLES and bool(re.fullmatch(r"\w+=[\w./:-]+", word.raw))


def unwrapped(words: list[Word]) -> list[Word]:
    """The command as an allow rule sees it."""
    while len(words) > 1 and _sets_harmless(words[0]):
        words = words[1:]
    while inner := _past(words, _WRAPPERS):
        words = inner
    return words


def layers(words: list[Word]) -> list[list[Word]]:
    """Each command that a deny or ask rule sees: as written, and past every assignment and launcher."""
    found = []
    while words:
        found.append(words)
        if len(found) > _MOST_LAYERS:
            raise Unreadable(f"more than {_MOST_LAYERS} assignments and wrappers come before a program")
        if words[0].assigns():
            words = words[1:]
        elif "/" in words[0].value.rstrip("/"):
            name = words[0].value.rstrip("/").rpartition("/")[2]
            words = [Word(name, name), *words[1:]]
        else:
            words = _past(words, _LAUNCHERS)
    return found


def spellings(words: list[Word]) -> set[str]:
    """Each text that a deny or ask rule is compared with."""
    return {text for layer in layers(words) for text in (written(layer), " ".join(word.value for word in layer))}


def past_environment(words: list[Word]) -> list[Word]:
    """The command whose files the client checks: it looks past wrappers, env and any assignment."""
    started = [layer for layer in layers(words) if not layer[0].assigns()]
    return next((layer for layer in started if layer[0].value not in _SEE_THROUGH), started[-1] if started else [])


def behind_xargs(words: list[Word]) -> str:
    """The command that a plain xargs runs, where an allow rule for that command covers it."""
    inner = words[1:] if words[0].value == "xargs" else []
    return written(inner) if inner and inner[0].value not in ("sed", "find", "awk", *_EDITS_FILES) else ""


def reads_unseen_files(words: list[Word]) -> bool:
    """Whether xargs hands the names of files to a program that reads them."""
    return words[0].value == "xargs" and any(layer[0].value in _READS_FILES for layer in layers(words))


def reads_relative_paths(words: list[Word]) -> bool:
    name, named = words[0].value, [word.value for _, word in files(words)]
    if not named:  # these then search the current folder
        return name in ("ls", "rg", "find") or (name == "grep" and any(map(_is_recursive_flag, words)))
    return name != "cd" and not all(path.startswith(("/", "~")) for path in named)


def _is_recursive_flag(word: Word) -> bool:
    return word.value.startswith("-") and "r" in word.value.lower()


def operands(words: list[Word], value_flags: str = "") -> list[Word]:
    found: list[Word] = []
    rest = iter(words[1:])
    for word in rest:
        if word.value == "--":
            found.extend(rest)
        elif word.value in value_flags.split():
            next(rest, None)
        elif word.value == "-" or not word.value.startswith("-"):
            found.append(word)
    return found


def files(words: list[Word]) -> list[tuple[str, Word]]:
    """The words that the client takes for paths, each with its access: "Read", "Copy" or "Edit"."""
    name, values = words[0].value if words else "", [word.value for word in words]
    if name in ("cp", "mv"):
        named = operands(words)
        edited = named if name == "mv" or len(named) < len(words) - 1 else named[-1:]
        return [*(("Copy", word) for word in named[:-1]), *(("Edit", word) for word in edited)]
    if name in _EDITS_FILES:
        return [("Edit", word) for word in operands(words) if (name, word.value) != ("tee", "/dev/null")]
    if name == "find":
        is_test = [value[:1] in "-(!" and value not in ("-L", "-H", "-P") for value in values]
        named = operands(words[: (is_test + [True]).index(True)])
        named += [word for flag, word in zip(values, words[1:]) if flag in _FIND_PATH_FLAGS]
    elif name in _SCRIPT_FIRST:
        script_flags, value_flags = _SCRIPT_FIRST[name]
        named = operands(words, f"{value_flags} -e --regexp --expression")
        if not set(script_flags.split()).intersection(values):
            named = named[1:]
    elif name in _READS_FILES:
        named = operands(words, _VALUE_FLAGS.get(name, ""))
    elif values[:2] in (["git", "diff"], ["git", "grep"]):
        named = operands(words[1:])[values[1] == "grep" :]
    else:
        return []
    accesses = ("Copy", "Edit") if name == "sed" and not is_plain_sed(words) else ("Read",)
    return [(access, word) for word in named for access in accesses]


def is_plain_sed(words: list[Word], in_place: bool = False) -> bool:
    """Whether sed only prints numbered lines or makes one simple substitution; on files, only if `in_place`."""
    flags = {word.value for word in words[1:] if word.value.startswith("-")}
    script, *named = [word.value for word in operands(words)] or [""]
    if "-n" in flags and flags <= {"-n", "-E", "-r"}:
        return all(re.fullmatch(r"(\d+(,\d+)?)?p", part.strip()) for part in script.split(";"))
    if not flags <= ({"-E", "-r", "-i"} if in_place else {"-E", "-r"}) or (named and not in_place):
        return False
    return script.isascii() and bool(re.fullmatch(r"s/(?:(?:[^\\/;{}$!\n]|\\[^/\n])*/){2}[gpiImM1-9]*", script))


def needs_exact_rule(words: list[Word]) -> str:
    """What makes this command one that no wildcard rule allows, if anything."""
    name, *values = [word.value for word in words]
    if name in "eval exec source . trap watch setsid ionice flock strace taskset chrt alias".split():
        return f"{name} can run other commands"
    if UNKNOWN_TEXT in name or "$HOME" in words[0].bare:
        return "the program's name is not known before it runs"
    if name in _EVALUATE_WORDS and any(UNKNOWN_TEXT in word.value or word.is_glob() for word in words[1:]):
        return f"{name} could evaluate a word that is not known before it runs"
    if name == "command" and any(value.startswith("-") for value in values[1:]):
        return "command has flags that the client does not know"
    if name in _RUNS_COMMANDS_IF and any(re.search(_RUNS_COMMANDS_IF[name], value) for value in values):
        return f"with these arguments {name} can run other commands or change files"
    return ""
