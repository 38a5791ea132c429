"""Split shell text into its simple commands, and note what in it the client does not follow."""

from __future__ import annotations

import os
import re

LONGEST = 10_000  # the client parses nothing longer
_DEEPEST = 40
_GAP = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"(\d*(?:<<<|<<-|<<|>>|>\||[<>]&|<>|[<>](?!\())|&>>?)|&&|\|[|&]?|;;?|[&()\n]")
_LITERAL = re.compile(r"[^ \t\n;&|<>()'\"\\$`]+")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d?$!#@*-]", re.ASCII)
_OPENERS = {"if": "fi", "while": "done", "until": "done", "for": "done", "case": "esac", "{": "}"}
_JOINING_WORDS = ("then", "elif", "else", "do", "!")
# The client lets these stand inside a longer quoted text, though it does not know their values.
_AMBIENT = frozenset(
    "HOME PATH USER LOGNAME PWD OLDPWD SHELL TMPDIR HOSTNAME UID EUID PPID RANDOM SECONDS LINENO BASH_VERSION "
    "BASHPID SHLVL IFS ? $ ! # - 0 1 2 3 4 5 6 7 8 9".split()
)
UNKNOWN_TEXT = "\0"  # stands in a word's value for what is known only when it runs


class Unreadable(ValueError):
    """The text is not shell that this parser follows."""


class Word:
    """`raw` is as written and `value` as the program gets it. `bare` holds only its unquoted characters."""

    def __init__(self, raw: str, value: str, bare: str, gap: str = " ") -> None:
        self.raw, self.value, self.bare, self.gap = raw, value, bare, gap

    def is_glob(self) -> bool:
        return "*" in self.bare or "?" in self.bare or "]" in self.bare.partition("[")[2]

    def assigns(self) -> str:
        """The variable that this word sets, if it has the form NAME=value."""
        name, equals, _ = self.raw.partition("=")
        return name if equals and name.isidentifier() else ""


class Command:
    def __init__(self) -> None:
        self.words: list[Word] = []  # leading assignments included
        self.redirects: list[tuple[str, Word]] = []


def written(words: list[Word]) -> str:
    return "".join(word.gap + word.raw for word in words).lstrip(" \t")


class Script:
    """Every simple command of a text, nested ones too, and the operators between them.

    `opaque` names the first construct that keeps the client from checking the commands one by one.
    """

    def __init__(self, text: str) -> None:
        self.text, self.commands = text, list[Command]()
        self.operators: set[str] = set()
        self.opaque = ""
        self._at = self._depth = 0
        self._variables: dict[str, str] = {}
        self._heredocs: list[tuple[Word, bool]] = []
        if len(text) > LONGEST or UNKNOWN_TEXT in text:
            raise Unreadable(f"it holds a NUL or is longer than {LONGEST:,} characters")
        self._list("")
        if re.search(r"\{[^}]*['\"]", self._unquoted_braces):
            self._doubt("a quote after an opening brace")

    _unquoted_braces = ""

    def _doubt(self, construct: str) -> None:
        self.opaque = self.opaque or construct

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _through(self, closing: str) -> str:
        """The text up to `closing`, which is passed too."""
        end = self.text.find(closing, self._at)
        if end < 0:
            raise Unreadable(f"a closing {closing} is missing")
        inside, self._at = self.text[self._at : end], end + len(closing)
        return inside

    def _list(self, end: str) -> None:
        """Read commands up to `end`: a closing parenthesis or backquote, or the end of the text."""
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unreadable(f"it nests deeper than {_DEEPEST} levels")
        command, closers, last = Command(), list[str](), ";"
        while True:
            gap = self._take(_GAP)
            if self._at == len(self.text) or (end == "`" and self.text[self._at] == "`"):
                operator = self.text[self._at : self._at + 1]
                self._at += len(operator)
            elif not (operator := self._take(_OPERATOR)):
                word, last = self._word(gap, end), ""
                if command.words or not self._keyword(word.raw, closers):
                    command.words.append(word)
                continue
            if "<" in operator or ">" in operator:
                self._redirect(command, operator.lstrip("0123456789"), end)
                last = ""
                continue
            if operator == ")" and closers[-1:] == ["esac"]:
                command = Command()  # those words were a pattern
                continue
            if last and operator not in ("(", "\n") and (operator != end or last not in ";&\n"):
                if operator != ";;":
                    raise Unreadable(f"a command is missing before {operator or 'the end'}")
            self._finish(command)
            command = Command()
            if operator == "(":
                self._doubt("a group in parentheses")
                self._list(")")
                last = ""
            elif operator in (")", "`", ""):
                if operator != end or closers:
                    raise Unreadable("its brackets or keywords do not pair up")
                self._depth -= 1
                return
            else:
                if operator == "\n":
                    self._skip_heredocs()
                elif self._heredocs or (self._depth > 1 and operator == "|"):
                    self._doubt("a pipe or list after a here-document or inside a substitution")
                self.operators.add(operator)
                last = (last or operator) if operator == "\n" else operator

    def _finish(self, command: Command) -> None:
        if command.words or command.redirects:
            self.commands.append(command)
        if all(word.assigns() for word in command.words):
            self._variables.update((word.assigns(), word.value.partition("=")[2]) for word in command.words)
        elif command.words[0].raw == "read":
            self._variables.update((word.value, UNKNOWN_TEXT) for word in command.words[1:])

    def _keyword(self, word: str, closers: list[str]) -> bool:
        """Take a reserved word at the start of a command."""
        if word in _OPENERS:
            closers.append(_OPENERS[word])
            self.operators.add(word)
            if word in ("case", "{"):
                self._doubt("a case statement or a group in braces")
            if word in ("for", "case"):
                self._loop_header(word)
        elif word in _OPENERS.values():
            if not closers or closers.pop() != word:
                raise Unreadable(f"{word} closes nothing")
        elif word == "[[":
            test = Command()
            test.words = [Word(word, word, "")]
            while test.words[-1].raw != "]]":
                gap, operator = self._take(_GAP), self._take(_OPERATOR)
                test.words.append(Word(operator, operator, "") if operator else self._word(gap, ""))
            self.commands.append(test)
        else:
            return word in _JOINING_WORDS
        return True

    def _loop_header(self, keyword: str) -> None:
        words: list[str] = []
        while True:
            gap = self._take(_GAP)
            if self.text.startswith("((", self._at):
                self._doubt("a counting loop")
                self._through("))")
            elif _OPERATOR.match(self.text, self._at) or (keyword == "case" and len(words) == 2):
                break
            else:
                words.append(self._word(gap, "", may_be_unknown=True).raw)
        self._variables.pop(words[0] if words else "", None)

    def _redirect(self, command: Command, operator: str, end: str) -> None:
        target = self._word(self._take(_GAP), end)
        if operator in ("<<", "<<-"):
            self._heredocs.append((target, operator == "<<-"))
            if target.raw == target.value:
                self._doubt("a here-document with an unquoted end marker")
        elif self._heredocs or (operator, target.raw) == (">&", "-"):
            self._doubt("a redirect after a here-document, or one that closes a stream")
        if not operator.startswith("<<") and not (operator.endswith("&") and target.raw.strip("-").isdigit()):
            command.redirects.append((operator, target))

    def _skip_heredocs(self) -> None:
        for marker, strip_tabs in self._heredocs:
            while True:
                if self._at >= len(self.text):
                    raise Unreadable("a here-document has no end")
                line = self.text[self._at :].partition("\n")[0]
                self._at = min(self._at + len(line) + 1, len(self.text))
                if (line.lstrip("\t") if strip_tabs else line) == marker.value:
                    break
                if self._depth == 1:
                    self._unquoted_braces += line
                if marker.raw == marker.value and ("$(" in line or "`" in line):
                    raise Unreadable("a here-document runs commands")
        self._heredocs.clear()

    def _word(self, gap: str, end: str, may_be_unknown: bool = False) -> Word:
        start, value, bare = self._at, "", ""
        while True:
            literal = self._take(_LITERAL)
            value, bare = value + literal, bare + literal
            pair = self.text[self._at : self._at + 2]
            if pair in ("<(", ">("):
                self._at += 2
                self._doubt("a command used as a file")
                self._list(")")
                value += UNKNOWN_TEXT
            elif pair[:1] == "\\":
                self._at += len(pair)
                value += pair[1:].strip("\n")
                if pair[1:].isspace():
                    self._doubt("a backslash before a space")
            elif pair[:1] in ("'", '"'):
                self._at += 1
                value += self._through("'") if pair[0] == "'" else self._double_quoted(_is_assignment(bare))
            elif pair[:1] == "$" or (pair[:1] == "`" and end != "`"):
                expansion = self._expansion()
                value += expansion
                if UNKNOWN_TEXT in expansion and not _is_assignment(bare) and not (may_be_unknown and pair == "$("):
                    self._doubt("a variable or nested command outside quotes")
            else:
                break
        if self._at == start:
            raise Unreadable("a word is missing")
        inside_braces = bare.partition("{")[2].rpartition("}")[0]
        if "," in inside_braces or ".." in inside_braces or (bare[:1] == "=" and bare[1:2].isalpha()):
            self._doubt("a brace or = expansion")
        if any(line.lstrip().startswith("#") for line in value.split("\n")[1:]):
            self._doubt("a line that starts with # inside quotes")
        return Word(self.text[start : self._at], value, bare, gap.replace("\\\n", ""))

    def _double_quoted(self, assigned: bool) -> str:
        value = ""
        while (character := self.text[self._at : self._at + 1]) != '"':
            if not character:
                raise Unreadable('a closing " is missing')
            if character in "$`":
                value += self._expansion()
                continue
            self._at += 1
            if character == "\\" and self.text.startswith(("$", "`", '"', "\\", "\n"), self._at):
                character = self.text[self._at].strip("\n")
                self._at += 1
            value += character
        self._at += 1
        if value and not value.strip(UNKNOWN_TEXT) and not assigned:
            self._doubt("a quoted text that is only a variable or nested command")
        return value

    def _expansion(self) -> str:
        """Read what starts with $ or a backquote, and return its value as far as the client knows it."""
        rest = self.text[self._at :]
        if rest.startswith("$(("):
            self._at += 3
            sum_ = self._through("))")
            if "$(" in sum_ or "`" in sum_:
                raise Unreadable("a sum runs commands")
            if sum_.strip("0123456789+-*/% ()"):
                self._doubt("a sum with a variable")
            return "0"
        if message := re.match(r"\$\(cat <<-?\s?(['\"])(\w+)\1\n(?:.*\n)*?\2\n\s*\)", rest):
            self._at += message.end()  # the usual way to pass a commit message, which the client takes as text
            return "$text"
        if rest.startswith(("$(", "`")):
            self._at += 1 if rest[0] == "`" else 2
            self._list("`" if rest[0] == "`" else ")")
            return UNKNOWN_TEXT
        if rest.startswith(("${", "$'")):
            self._at += 2
            self._doubt("a variable in braces, or text with escape codes")
            inside = self._through("}" if rest[1] == "{" else "'")
            if "$(" in inside or "`" in inside or inside.endswith("\\"):
                raise Unreadable("an expansion holds more shell")
            return UNKNOWN_TEXT
        self._at += 1
        name = self._take(_NAME)
        if not name:
            return "$"
        value = self._variables.get(name, os.path.expanduser("~") if name == "HOME" else UNKNOWN_TEXT)
        if (UNKNOWN_TEXT not in value) if name in self._variables else (name not in _AMBIENT):
            self._doubt("a variable")
        return value


def _is_assignment(start_of_word: str) -> bool:
    return bool(Word(start_of_word, "", "").assigns())
