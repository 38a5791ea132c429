"""Split shell text into its simple commands, and note what in it the client does not follow."""

from __future__ import annotations

import os
import re

UNKNOWN_TEXT = "\0"  # stands in a word's value for what is known only when the command runs
_CLIENT_LIMIT = 10_000  # characters; the client parses nothing longer
_LONGEST, _MOST_WORDS, _DEEPEST = 200_000, 1_000, 40  # our own limits

_GAP = re.compile(r"(?:[ \t]|\\\n)*(?:#.*)?")
_OPERATOR = re.compile(r"\d{0,9}(?:<<[<-]?|>[>|]|[<>]&|<>|[<>](?!\())|&>>?|&&|\|[|&]?|;;?|[&()\n]")
_UNQUOTED = re.compile(r"[^ \t\n;&|<>()'\"\\$`]*")
_OPENERS = {"if": "fi", "while": "done", "until": "done", "for": "done", "case": "esac", "{": "}"}
_JOINING_WORDS = ("then", "elif", "else", "do", "!")
# The client lets these stand inside a longer quoted text, though it does not know their values.
_AMBIENT = """HOME PATH USER LOGNAME PWD OLDPWD SHELL TMPDIR HOSTNAME UID EUID PPID RANDOM SECONDS LINENO BASH_VERSION
    BASHPID SHLVL IFS ? $ #""".split()
# Text at which the client gives up, even inside quotes or a here-document. The first string is a cheap test.
_SUSPECT = (
    ("\\", r"\\[ \t]|[^ \t\n\\]\\\n", "a backslash before a space or a line break"),
    ("=", r"(^|[\s;&|])=[A-Za-z_]", "a word that starts with ="),
    ("~[", r"~\[", "~["),
    ("<", r"<\d*-\d*>", "a range such as <1-2>"),
    ("/proc/", r"/proc/.*/environ", "a process's environment"),
)


class Unreadable(ValueError):
    """The text is not shell that this parser follows."""


class Word:
    """`raw` is as written and `value` as the program gets it. `bare` holds only its unquoted characters."""

    def __init__(self, raw: str, value: str, bare: str = "", gap: str = " ") -> None:
        self.raw, self.value, self.bare, self.gap = raw, value, bare, gap

    def is_glob(self) -> bool:
        return "*" in self.bare or "?" in self.bare or "]" in self.bare.partition("[")[2]

    def assigns(self) -> str:
        """The variable that this word sets, if it has the form NAME=value."""
        name, equals, _ = self.raw.partition("=")
        return name if equals and name.isidentifier() else ""


class Command:
    def __init__(self, before: str = "") -> None:
        self.before, self.after = before, ""  # the operators on either side
        self.words: list[Word] = []  # leading assignments included
        self.redirects: list[tuple[str, Word]] = []  # the files that they name, each with "Read" or "Edit"
        self.here_strings = ""
        self.nested = False  # inside $(...) or backquotes
        self.redirected = False  # in any way, 2>&1 too

    def is_plain(self) -> bool:
        return not self.redirected and {self.before, self.after}.isdisjoint(("|", "|&"))

    def runs_a_program(self) -> bool:
        return not all(word.assigns() for word in self.words)


def written(words: list[Word]) -> str:
    """A command as a rule is compared with it: as typed, but for its program's quotes and $HOME."""
    if any("$HOME" in word.bare for word in words):
        return " ".join(word.value for word in words)
    first = [word.raw if word.assigns() else word.value for word in words[:1]]
    return "".join(first + [word.gap + word.raw for word in words[1:]])


class Script:
    """Every simple command of a text, nested ones too, and the operators and keywords that join them.

    `opaque` names the first construct that keeps the client from parsing the text, so that it checks no path in it.
    `uncheckable` names one that it parses, but past which it applies no Bash(...) allow rule.
    """

    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.joints: set[str] = set()
        self.opaque = self.uncheckable = ""
        self.sets_variables = False
        self._text = text
        self._at = self._depth = self._word_count = 0
        self._variables: dict[str, str] = {}
        self._heredocs: list[tuple[Word, bool]] = []
        if len(text) > _LONGEST or UNKNOWN_TEXT in text:
            raise Unreadable(f"it holds a NUL or is longer than {_LONGEST:,} characters")
        self.opaque = _suspect(text)
        self._list("")

    def _doubt(self, construct: str) -> None:
        self.opaque = self.opaque or construct

    def _ahead(self, length: int) -> str:
        return self._text[self._at : self._at + length]

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _through(self, closing: str) -> str:
        """The text up to `closing`, which is passed too."""
        end = self._text.find(closing, self._at)
        if end < 0:
            raise Unreadable(f"a closing {closing} is missing")
        inside, self._at = self._text[self._at : end], end + len(closing)
        return inside

    def _list(self, end: str, nested: bool = False) -> None:
        """Read commands through `end`: a closing parenthesis or backquote, or "" for the end of the text."""
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unreadable(f"it nests deeper than {_DEEPEST} levels")
        command, closers = Command(), list[str]()
        pending = ";"  # the operator before, until a command follows it
        while True:
            gap = self._take(_GAP)
            if self._ahead(1) == "" or self._ahead(1) == end == "`":
                operator = self._ahead(1)
                self._at += len(operator)
            elif not (operator := self._take(_OPERATOR)):
                self._add_word(command, self._word(gap, end, may_assign=not command.runs_a_program()), closers)
                pending = ""
                continue
            if "<" in operator or ">" in operator:
                self._redirect(command, operator.lstrip("0123456789"), end, follows_block=not pending)
                pending = ""
            elif operator == ")" and closers[-1:] == ["esac"]:
                command, pending = Command(), ";"  # those words were a pattern
            elif operator == "(":
                if command.words:
                    self._doubt("a function or a list of values")
                self.uncheckable = "a group in parentheses"
                self._list(")")
                command, pending = Command(), ""
            else:
                if pending and operator not in ("\n", ";;") and (operator != end or pending not in (";", ";;", "&")):
                    raise Unreadable(f"a command is missing before {operator or 'the end'}")
                command.nested, command.after = nested, operator
                self._finish(command)
                command = Command(pending if pending and operator == "\n" else operator)
                if operator in (")", "`", ""):
                    break
                self._join(operator, nested, in_block=bool(closers))
                pending = (pending or ";") if operator == "\n" else operator
        if operator != end or closers:
            raise Unreadable("its brackets or keywords do not pair up")
        self._depth -= 1

    def _join(self, operator: str, nested: bool, in_block: bool) -> None:
        self.joints.add(operator)
        if nested and operator == ";":
            self._doubt("a ; inside a nested command")
        if (nested or in_block) and operator in ("|", "|&"):
            self.uncheckable = "a pipe inside a loop, an if or a nested command"
        if operator == "\n":
            self._skip_heredocs()
        elif self._heredocs:
            self._doubt("more after the start of a here-document")

    def _finish(self, command: Command) -> None:
        if command.words or command.redirects:
            self.commands.append(command)
        if not command.runs_a_program():
            self._variables.update((word.assigns(), word.value.partition("=")[2]) for word in command.words)
        elif next(word for word in command.words if not word.assigns()).raw == "read":
            self._variables.update((word.value, UNKNOWN_TEXT) for word in command.words[1:])
        self.sets_variables = self.sets_variables or bool(self._variables)

    def _add_word(self, command: Command, word: Word, closers: list[str]) -> None:
        keyword = "" if command.words else word.raw
        if keyword in _OPENERS:
            closers.append(_OPENERS[keyword])
            self.joints.add(keyword)
            if keyword in ("case", "{"):
                self._doubt("a case statement or a group in braces")
            if keyword in ("for", "case"):
                self._skip_header(keyword)
        elif keyword in _OPENERS.values():
            if not closers or closers.pop() != keyword:
                raise Unreadable(f"{keyword} closes nothing")
        elif keyword not in _JOINING_WORDS:
            if word.raw == "[[" and not keyword:
                self._doubt("a keyword in the place of a word")
            command.words.append(word)
        while keyword == "[[" and command.words[-1].raw != "]]":  # in here an operator is a word
            gap, operator = self._take(_GAP), self._take(_OPERATOR)
            command.words.append(Word(operator, operator) if operator else self._word(gap, ""))

    def _skip_header(self, keyword: str) -> None:
        words: list[str] = []
        while True:
            gap = self._take(_GAP)
            if self._ahead(2) == "((":
                self._doubt("a counting loop")
                self._through("))")
            elif _OPERATOR.match(self._text, self._at) or (keyword == "case" and len(words) == 2):
                break
            else:
                words.append(self._word(gap, "", in_header=True).raw)
        for variable in words[:1]:
            self._variables.pop(variable, None)
            self.sets_variables = True

    def _redirect(self, command: Command, operator: str, end: str, follows_block: bool) -> None:
        target = self._word(self._take(_GAP), end)
        if operator in ("<<", "<<-") and command.redirected and command.before in ("&&", "||", "|", "|&"):
            self._doubt(f"a redirect and a here-document after {command.before}")
        command.redirected = True
        after_block = command.words[0].raw in ("[", "[[", "export", "unset") if command.words else follows_block
        if self._heredocs or after_block or target.raw == "-":
            self._doubt("a redirect after a here-document, a block or a builtin, or one that closes a stream")
        if operator in ("<<", "<<-"):
            self._heredocs.append((target, operator == "<<-"))
            if target.raw == target.value:
                self._doubt("a here-document whose end marker has no quotes")
            return
        if command.words and re.match(r"[ \t]+(?![\d&]?[<>])[^\s;&|)`]", self._ahead(40)):
            self._doubt("a word or a comment after a redirect")
        if operator == "<<<":
            command.here_strings += f" <<< {target.raw}"
        elif target.value != "/dev/null" and not (operator.endswith("&") and not target.raw.strip("-0123456789")):
            command.redirects.append(("Read" if operator == "<" else "Edit", target))

    def _skip_heredocs(self) -> None:
        for marker, strip_tabs in self._heredocs:
            tabs = "\t*" if strip_tabs else ""
            found = re.compile(f"^{tabs}{re.escape(marker.value)}$", re.MULTILINE).search(self._text, self._at)
            if not found:
                raise Unreadable("a here-document has no end; its marker must stand alone on a line")
            if marker.raw == marker.value:
                _refuse_commands_in(self._text[self._at : found.start()])
            self._at = min(found.end() + 1, len(self._text))
        self._heredocs.clear()

    def _count_word(self) -> None:
        self._word_count += 1
        if self._word_count > _MOST_WORDS:
            raise Unreadable(f"it has more than {_MOST_WORDS:,} words")

    def _word(self, gap: str, end: str, may_assign: bool = False, in_header: bool = False) -> Word:
        self._count_word()
        start, value, bare = self._at, "", ""
        while True:
            unquoted = self._take(_UNQUOTED)
            value, bare, pair = value + unquoted, bare + unquoted, self._ahead(2)
            if pair in ("<(", ">("):
                self._at += 2
                self._doubt("a command used as a file")
                self._list(")")
                value += UNKNOWN_TEXT
            elif pair[:1] == "\\":
                self._at += len(pair)
                value += pair[1:].strip("\n")
            elif pair[:1] in ("'", '"'):
                self._at += 1
                value += self._through("'") if pair[0] == "'" else self._double_quoted(start)
            elif pair[:1] == "$" or (pair[:1] == "`" and end != "`"):
                bare += "$HOME" if self._ahead(5) == "$HOME" else ""
                expansion = self._expansion()
                value += expansion
                kept_whole = pair == "$(" and (in_header or (may_assign and Word(bare, "").assigns()))
                if expansion == "$" or (UNKNOWN_TEXT in expansion and not kept_whole):
                    self._doubt("a variable or a nested command outside quotes")
            else:
                break
        if self._at == start:
            raise Unreadable("a word is missing")
        word = Word(self._text[start : self._at], value, bare, gap.replace("\\\n", ""))
        self._doubt(_suspect_word(word))
        return word

    def _double_quoted(self, word_start: int) -> str:
        value, plain, expanded = "", 0, False
        while (character := self._ahead(1)) != '"':
            if not character:
                raise Unreadable('a closing " is missing')
            if (message := self._message(word_start)) is not None:
                value, plain = value + message, 2
            elif character in "$`":
                expansion = self._expansion()
                value, expanded = value + expansion, expanded or expansion not in ("$", os.path.expanduser("~"))
            else:
                escaped = self._ahead(2) in ("\\$", "\\`", '\\"', "\\\\")
                self._at += 1 + escaped
                value, plain = value + self._text[self._at - 1], plain + 1
        self._at += 1
        if expanded and plain < 2:
            self._doubt("quoted text that is little more than a variable or a nested command")
        return value

    def _message(self, word_start: int) -> str | None:
        """Read $(cat <<'EOF' ... EOF), the usual way to pass a commit message, which the client takes as text."""
        if self._ahead(8) != "$(cat <<":
            return None
        found = re.compile(r"\$\(cat << ?(['\"])(\w+)\1\n(?s:(.*?))^\2(.*)(\s*\))?", re.M).match(self._text, self._at)
        if not found or found[4] or not found[5]:
            return None
        self._at = found.end()
        self._count_word()
        follows_flag = self._text[:word_start].rstrip().rpartition(" ")[2].startswith("-")
        if not follows_flag and (found[3].count("\n") < 2 or found[3].startswith("-")):
            self._doubt("an argument that comes from a here-document")
        return "message"

    def _expansion(self) -> str:
        """Read what starts with $ or a backquote, and return its value as far as the client knows it."""
        start = next(start for start in ("$((", "$(", "`", "${", "$'", "$") if self._ahead(3).startswith(start))
        self._at += len(start)
        self._count_word()
        if start == "$((":
            if _refuse_commands_in(self._through("))")).strip("0123456789+-*/% ()"):
                self._doubt("a sum with a variable")
            return "0"
        if start in ("$(", "`"):
            self._list(")" if start == "$(" else "`", nested=True)
        elif start != "$":
            self._doubt("a variable in braces, or text with escape codes")
            _refuse_commands_in(self._through("}" if start == "${" else "'"))
        else:
            return self._variable(self._take(re.compile(r"[A-Za-z_][A-Za-z_0-9]*|[0-9?$!#@*-]")))
        return UNKNOWN_TEXT

    def _variable(self, name: str) -> str:
        if name in self._variables:
            value = self._variables[name]
            if len(value) > 1000:  # X=$X$X doubles it every time
                raise Unreadable(f"${name} is too long")
            return value
        if name and name not in _AMBIENT:
            self._doubt(f"the variable ${name}")
        return {"": "$", "HOME": os.path.expanduser("~")}.get(name, UNKNOWN_TEXT)


def _refuse_commands_in(text: str) -> str:
    if "$(" in text or "`" in text or text.endswith("\\"):
        raise Unreadable("an expansion or a here-document holds more shell")
    return text


def _suspect(text: str) -> str:
    """What the client objects to before it parses."""
    if len(text) > _CLIENT_LIMIT:
        return f"more than {_CLIENT_LIMIT:,} characters"
    if not text.isprintable() and re.search(
        "[\0-\b\v-\x1f\x7f\xa0\u1680\u2000-\u200b\u2028-\u202f\u205f\u3000\ufeff]", text
    ):
        return "a control character or an unusual space"
    if "{" in text:
        quoted = r"""\\.|(?<!\S)#[^\n]*|'[^']*'?|"(?:\\.|[^"\\])*"?"""
        masked = re.sub(quoted, lambda part: part[0].replace("{", "" if part[0][0] != "#" else "{"), text, flags=re.S)
        if re.search(r"""\{[^{}'"]*['"]""", masked):
            return "a quote after an opening brace"
    return next((what for hint, pattern, what in _SUSPECT if hint in text and re.search(pattern, text)), "")


def _suspect_word(word: Word) -> str:
    if "}" in (after_brace := word.bare.partition("{")[2]) and ("," in after_brace or ".." in after_brace):
        return "a brace expansion"
    if word.value.startswith("-") and UNKNOWN_TEXT in word.value:
        return "a flag that holds a variable or a nested command"
    if any(line.lstrip().startswith("#") for line in word.value.split("\n")[1:]):
        return "a line that starts with # inside quotes"
    return ""
