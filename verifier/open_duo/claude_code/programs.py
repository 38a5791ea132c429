"""What the client knows about programs: which start another, which only read, and which words name files."""

from __future__ import annotations

import re

from .shell import UNKNOWN_TEXT, Word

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
}
HARMLESS_VARIABLES = frozenset(
    "NODE_ENV CI LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME TZ TERM COLORTERM NO_COLOR FORCE_COLOR RUST_LOG RUST_BACKTRACE "
    "GOOS GOARCH CGO_ENABLED GO111MODULE GOEXPERIMENT PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTEST_DEBUG "
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD ANTHROPIC_API_KEY CHARSET LS_COLORS LSCOLORS GREP_COLOR GREP_COLORS GCC_COLORS "
    "TIME_STYLE BLOCK_SIZE BLOCKSIZE COLUMNS LINES CLICOLOR CLICOLOR_FORCE DEBIAN_FRONTEND GIT_TERMINAL_PROMPT".split()
)
_READS_FILES = frozenset(
    "ls cat head tail grep egrep fgrep rg find wc diff stat sort uniq cut paste column tac rev fold expand unexpand "
    "fmt comm cmp numfmt nl od hexdump strings file jq sha256sum sha1sum md5sum base64 tsort pr awk man sed cd".split()
)
EDITS_FILES = frozenset("rm rmdir mkdir touch cp mv tee".split())
# Programs whose first operand is a pattern or a script: the flags that give it instead, and others that take a value.
_GREP = ("-e --regexp -f --file", "-A -B -C -m -d -D -g -t -T --include --exclude --exclude-dir --glob --type")
_SCRIPT_FIRST = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), _GREP),
    "sed": ("-e --expression -f --file", ""),
    "awk": ("-f", "-F -v"),
    "jq": ("-f --from-file", "--indent"),
}
_VALUE_FLAGS = {"cut": "-d -f -c -b", "paste": "-d", "column": "-s -o -c"}
_FIND_PATH_FLAGS = "-path -ipath -wholename -newer -anewer -cnewer -samefile -lname".split()


def _past(words: list[Word], table: dict[str, tuple[str, int]]) -> list[Word]:
    """The command that the first word starts, if `table` knows it to start one."""
    if not words or words[0].value not in table or [word.value for word in words[:2]] == ["command", "-v"]:
        return []
    value_flags, skipped = table[words[0].value]
    index = 1
    while index < len(words) and words[index].value.startswith("-"):
        index += 2 if words[index].value in value_flags.split() else 1
    return words[index + skipped :]


def _sets_harmless(word: Word) -> bool:
    name = word.assigns()
    if name in ("LANG", "LC_ALL", "LC_CTYPE"):
        return bool(re.fullmatch(r"\w+=(C|POSIX|[\w]+\.(UTF-8|utf8))", word.raw))
    return name in HARMLESS_VARIABLES and bool(re.fullmatch(r"\w+=[\w./:-]+", word.raw))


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
        if words[0].assigns():
            words = words[1:]
        elif "/" in words[0].value.rstrip("/"):
            name = words[0].value.rstrip("/").rpartition("/")[2]
            words = [Word(name, name, name), *words[1:]]
        else:
            words = _past(words, _LAUNCHERS)
    return found


def operands(words: list[Word], value_flags: str = "") -> list[Word]:
    found, rest = [], iter(words[1:])
    for word in rest:
        if word.value == "--":
            found.extend(rest)
        elif word.value in value_flags.split():
            next(rest, None)
        elif not word.value.startswith("-"):
            found.append(word)
    return found


def files(words: list[Word]) -> list[tuple[str, Word]]:
    """The words that the client takes for paths, each with "Read" or "Edit"."""
    name, values = words[0].value if words else "", [word.value for word in words]
    if name in ("cp", "mv"):
        named = operands(words)
        edited = named if name == "mv" else named[-1:]
        return [*(("Read", word) for word in named[:-1]), *(("Edit", word) for word in edited)]
    if name in EDITS_FILES:
        return [("Edit", word) for word in operands(words) if (name, word.value) != ("tee", "/dev/null")]
    if name == "find":
        first_test = next((index for index, value in enumerate(values) if value[:1] in "-(!"), len(words))
        named = words[1:first_test] + [word for flag, word in zip(values, words[1:]) if flag in _FIND_PATH_FLAGS]
    elif name in _SCRIPT_FIRST:
        script_flags, value_flags = _SCRIPT_FIRST[name]
        named = operands(words, f"{value_flags} -e --regexp --expression")
        if not set(script_flags.split() + ["--files"]).intersection(values):
            named = named[1:]
    elif name in _READS_FILES or values[:2] == ["git", "diff"]:
        named = operands(words[name == "git" :], _VALUE_FLAGS.get(name, ""))
    else:
        return []
    edits = name == "sed" and not is_plain_sed(words)
    return [("Edit" if edits else "Read", word) for word in named]


def is_plain_sed(words: list[Word], in_place: bool = False) -> bool:
    """Whether sed only prints numbered lines or makes one simple substitution; on files, only if `in_place`."""
    flags = {word.value for word in words[1:] if word.value.startswith("-")}
    script, *named = [word.value for word in operands(words)] or [""]
    if "-n" in flags and flags <= {"-n", "-E", "-r"}:
        return all(re.fullmatch(r"(\d+(,\d+)?)?p", part.strip()) for part in script.split(";"))
    if not flags <= ({"-E", "-r", "-i"} if in_place else {"-E", "-r"}) or (named and not in_place):
        return False
    return script.isascii() and bool(re.fullmatch(r"s/(?:(?:[^\\/;{}\n]|\\[^\n])*/){2}[gpiImM1-9]*", script))


def needs_exact_rule(words: list[Word]) -> str:
    """What makes this command one that no wildcard rule allows, if anything."""
    name, values = words[0].value if words else "", [word.value for word in words[1:]]
    if name in "eval exec source . trap watch setsid ionice flock alias".split():
        return f"{name} can run other commands"
    if UNKNOWN_TEXT in name:
        return "the program's name is not known before it runs"
    if name == "find" and any(re.match(r"-(exec|ok|delete|fprint|fls|files0)", value) for value in values):
        return "find can run commands or change files"
    if name in ("find", "awk", "sed", "test") and any(word.is_glob() for word in words):
        return f"a wildcard outside quotes could give {name} any flag"
    if name in ("awk", "jq") and any(re.search(r"system ?\(|^-f|^--from-file", value) for value in values):
        return f"the {name} program can run other commands"
    if name in _READS_FILES | EDITS_FILES and any(UNKNOWN_TEXT in word.value for _, word in files(words)):
        return "a path is not known before it runs"
    return ""
