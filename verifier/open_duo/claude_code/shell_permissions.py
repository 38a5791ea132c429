"""What the client does with shell text: each command in it, and each file that one of them names."""

from __future__ import annotations

import os

from . import decision, path_patterns, programs, read_only, shell
from .decision import Decision
from .file_permissions import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .rules import Rule
    from .settings import Settings
    from .shell import Command, Word

_ACCEPTED_EDITS = ("mkdir", "touch", "rm", "rmdir", "cp", "sed")


def judge(settings: Settings, text: str, cwd: str, mode: str) -> Decision:
    try:
        return _Call(settings, text.strip(), cwd, mode).decide()
    except shell.Unreadable as error:
        return Decision(decision.UNKNOWN, f"this tool cannot follow the command: {error}")


class _Call:
    def __init__(self, settings: Settings, text: str, cwd: str, mode: str) -> None:
        self.settings, self.text, self.cwd, self.mode = settings, text, cwd, mode
        self.script = shell.Script(text)
        self.commands = [command for command in self.script.commands if not self._stays_here(command)]
        self.moves = [words for words in self._programs() if words[0].value in ("cd", "pushd", "popd")]

    def decide(self) -> Decision:
        denies, asks = self._restricting("deny"), self._restricting("ask")
        if (exact_asks := self._exact("ask")) and not self._exact("deny"):
            return decision.by_rules(exact_asks)  # even over a wildcard deny
        if denies:
            return decision.by_rules(denies)
        targets = list(self._targets())
        if path_denies := [rule for target in targets for rule in target.rules("deny")]:
            if self.script.opaque:
                why = f"it names a denied path, which the client may not notice beside {self.script.opaque}"
                return Decision(decision.UNKNOWN, why, path_denies)
            return decision.by_rules(path_denies)
        if asks := asks or self.settings.whole_tool("ask", "Bash"):
            return decision.by_rules(asks)
        if removed := self._sweeping_removal():
            return decision.prompt(f"the client always asks before it removes {removed}")
        if self.mode == "bypassPermissions":
            return Decision(decision.RUNS, "the mode is bypassPermissions")
        if not self.script.opaque and (guard := next(filter(None, map(Target.guard, targets)), None)):
            return guard
        if everything := self.settings.whole_tool("allow", "Bash"):
            return decision.by_rules(everything)
        exact_allows = self._exact("allow")
        if unchecked := self._unchecked():
            return decision.by_rules(exact_allows) if exact_allows else decision.prompt(unchecked, f"Bash({self.text})")
        if objection := next(self._objections(), None):
            return objection
        if exact_allows and "|" not in self.script.operators:
            return decision.by_rules(exact_allows)
        verdicts = [self._one_command(command) for command in self.commands]
        rules = [rule for verdict in verdicts for rule in verdict.rules]
        passed = Decision(decision.RUNS, "each command in it is allowed or read-only", rules)
        return next((verdict for verdict in verdicts if verdict.outcome != decision.RUNS), passed)

    def _stays_here(self, command: Command) -> bool:
        values = [word.value for word in command.words]
        return values[:1] == ["cd"] and values[1:] in (["."], [self.cwd], [self.cwd + "/"]) and not command.redirects

    def _programs(self) -> list[list[Word]]:
        return [programs.unwrapped(command.words) for command in self.commands if command.words]

    def _exact(self, list_name: str) -> list[Rule]:
        rules = self.settings.specific(list_name, "Bash")
        return [rule for rule in rules if self.text == rule.specifier.removesuffix(":*")]

    def _restricting(self, list_name: str) -> list[Rule]:
        """The deny or ask rules that match, which see each command in every spelling."""
        texts = set()
        for command in self.commands:
            if not all(word.assigns() for word in command.words):
                for words in programs.layers(command.words):
                    texts.update((shell.written(words), " ".join(word.value for word in words)))
        if self.script.opaque:
            texts.add(self.text)
        if self.script.operators == {"|"}:
            texts.add(" | ".join(shell.written(command.words) for command in self.commands))
        rules = self.settings.specific(list_name, "Bash")
        return self._exact(list_name) + [rule for rule in rules if any(map(rule.matches_command, texts))]

    def _redirected(self, command: Command) -> list[tuple[str, Word]]:
        named = [(operator, word) for operator, word in command.redirects if word.value != "/dev/null"]
        return [("Read" if operator == "<" else "Edit", word) for operator, word in named]

    def _target(self, access: str, word: Word, folder: str = "") -> Target:
        path = word.value.replace(shell.UNKNOWN_TEXT, "$")
        return Target(self.settings, access, os.path.join(folder, os.path.expanduser(path)), self.cwd)

    def _targets(self) -> Iterator[Target]:
        """Every file named, from where the call starts and from where its cd commands have led."""
        folder = self.cwd
        for command in self.commands:
            layers = [words for words in programs.layers(command.words) if words[0] in command.words]
            words = programs.unwrapped(command.words)
            seen = layers[-1] if layers and "sudo" not in [word.value for word in command.words] else words
            named = programs.files(seen) + self._redirected(command)
            for access, word in named:
                yield from (self._target(access, word, start) for start in {self.cwd, folder})
            if words and words[0].value == "cd" and named:
                folder = self._target(*named[0], folder).path

    def _sweeping_removal(self) -> str:
        """A folder at the top of the disk, the home, or one that holds the project, if rm is aimed at one."""
        folder = self.cwd
        for command in self.commands:
            words = (programs.layers(command.words) or [[]])[-1]
            if not words or words[0].value not in ("rm", "rmdir", "cd"):
                continue
            for word in programs.operands(words):
                path = self._target("Edit", word, folder).path
                if words[0].value == "cd":
                    folder = path
                    continue
                path = path.removesuffix("/*") or "/"
                holds_project = path_patterns.names_below(path, self.settings.project) is not None
                unknown = word.value.rstrip("*") == shell.UNKNOWN_TEXT + "/" or word.raw.startswith("$(")
                emptied = word.value == "*"
                if holds_project or unknown or emptied or path.count("/") == 1 or path == os.path.expanduser("~"):
                    return word.raw
        return ""

    def _unchecked(self) -> str:
        if self.script.opaque:
            return f"the client does not check a command with {self.script.opaque}"
        return next(filter(None, map(programs.needs_exact_rule, self._programs())), "")

    def _objections(self) -> Iterator[Decision]:
        """The prompts that no Bash(...) rule spares."""
        if "&" in self.script.operators:
            yield decision.prompt("it leaves a command running in the background")
        if len(self.moves) > 1:
            yield decision.prompt("it changes folder more than once")
        for command in self.commands:
            words = programs.unwrapped(command.words)
            name = words[0].value if words else ""
            if name in ("cp", "mv") and any(word.value.startswith("-") for word in words):
                yield decision.prompt(f"the client asks before {name} with flags")
            if self.moves and name == "git":
                yield decision.prompt("it changes folder and runs git")
            if name == "cd" and not words[1:]:
                yield decision.prompt("it changes to the home folder")
            redirected = self._redirected(command)
            for access, word in programs.files(words) + redirected:
                if access == "Edit" and (self.moves or word.is_glob() or word.raw.startswith("~")):
                    yield decision.prompt(f"the client cannot tell which file {word.raw} is")
                if ".." in word.value.lstrip("./").split("/") or (word.raw[0] == "~" and word.raw[1:2] not in "/"):
                    yield decision.prompt(f"the client cannot tell which file {word.raw} is")
                may_edit = self.mode == "acceptEdits" or (access, word) not in redirected
                verdict = self._target(access, word).by_place(may_edit)
                if verdict.outcome != decision.RUNS:
                    yield verdict

    def _one_command(self, command: Command) -> Decision:
        if all(word.assigns() for word in command.words):
            for word in command.words:
                if word.assigns() in "PATH HOME IFS PWD OLDPWD SHELL TMPDIR LANG".split():
                    return decision.prompt(f"setting {word.assigns()} changes what later commands do")
            return Decision(decision.RUNS, "it only sets variables")
        words = programs.unwrapped(command.words)
        texts = {shell.written(command.words), shell.written(words)}
        behind_xargs = shell.written(words).removeprefix("xargs ")
        rules = [
            rule
            for rule in self.settings.specific("allow", "Bash")
            if any(map(rule.matches_command, texts)) or (not rule.is_exact() and rule.matches_command(behind_xargs))
        ]
        if rules:
            return decision.by_rules(rules)
        if read_only.is_read_only(command.words):
            return Decision(decision.RUNS, "it is read-only")
        name = words[0].value
        if self.mode == "acceptEdits" and name in _ACCEPTED_EDITS:
            if name != "sed" or programs.is_plain_sed(words, in_place=True):
                return Decision(decision.RUNS, "the mode is acceptEdits")
        return decision.prompt(f"no allow rule covers {shell.written(words)}", f"Bash({shell.written(words)})")
