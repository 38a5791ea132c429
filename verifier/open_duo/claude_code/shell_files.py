"""The files that the commands of a shell call name, and what the client objects to in them."""

from __future__ import annotations

import os

from . import decision, path_patterns, programs
from .decision import Decision
from .file_permissions import Target
from .shell import UNKNOWN_TEXT, Command, Unreadable, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .settings import Settings


class Files:
    def __init__(self, settings: Settings, commands: list[Command], cwd: str) -> None:
        self.settings, self.cwd = settings, cwd
        self.some_reads_denied = any(rule.list == "deny" and rule.tool == "Read" for rule in settings.rules)
        self.moves: list[Command] = []  # those that change folder
        self.steps: list[tuple[Command, list[Word], str]] = []  # each command, its program's words, and its folder
        folder = cwd
        for command in commands:
            words = programs.past_environment(command.words)
            self.steps.append((command, words, folder))
            if words and words[0].value in ("cd", "pushd", "popd"):
                self.moves.append(command)
                folder = self._target("Read", words[-1], folder).path

    def _target(self, access: str, word: Word, folder: str) -> Target:
        """The file that a word names; for a glob, the folder that it searches."""
        path = os.path.expanduser(word.value.replace(UNKNOWN_TEXT, "$"))
        if word.is_glob():
            path = os.path.dirname(path.replace("?", "*").replace("[", "*").partition("*")[0])
        if len(folder) + len(path) > path_patterns.LONGEST_PATH:
            raise Unreadable("a path in it is too long")
        return Target(self.settings, access, os.path.join(folder, path), self.cwd, by_shell=True)

    def _targets(self, access: str, word: Word, folder: str) -> list[Target]:
        """The client takes a path both from where the call starts and from where a cd has led."""
        return [self._target(access, word, start) for start in dict.fromkeys((self.cwd, folder))]

    def named(self) -> Iterator[Target]:
        """What path denies and the guard on protected paths apply to."""
        for command, words, folder in self.steps:
            for access, word in programs.files(words):
                if access != "Edit" or not word.is_glob():
                    yield from self._targets(access, word, folder)
            for access, word in command.redirects:
                yield from self._targets(access, Word(word.raw, word.value), folder)

    def sweeping_removal(self) -> Word | None:
        """An operand with which rm could take a top-level folder, the home, the project, or all in one of them."""
        for _, words, folder in self.steps:
            if words and words[0].value in ("rm", "rmdir"):
                for word in programs.operands(words):
                    if self._is_sweeping(word, folder):
                        return word
        return None

    def _is_sweeping(self, word: Word, folder: str) -> bool:
        if UNKNOWN_TEXT in word.value:
            return word.value.replace(UNKNOWN_TEXT, "") in ("/", "/*") or word.raw.startswith(("$(", "`"))
        path = word.value.rstrip("/") or "/"
        emptied = path == "*" or path.endswith("/*")
        path = path[:-1] if emptied else path
        if self.moves and not os.path.isabs(path) and (emptied or os.path.normpath(path) in (".", "..")):
            return True
        path = self._target("Edit", Word(path, path), folder).path
        holds_project = path_patterns.names_below(path, self.settings.project) is not None
        return holds_project or path.count("/") == 1 or path == os.path.expanduser("~") or (emptied and "*" in path)

    def objections(self, mode: str) -> Iterator[Decision]:
        """The prompts that no Bash(...) rule spares."""
        if len(self.moves) > 1:
            yield decision.prompt("it changes folder more than once")
        for command, words, folder in self.steps:
            if words:
                yield from self._to_the_program(words)
            for access, word in programs.files(words):
                yield from self._to_a_path(access, word, folder, literal=access != "Read", may_edit=True)
            for access, word in command.redirects:
                yield from self._to_a_path(access, word, folder, literal=True, may_edit=mode in decision.EDITING_MODES)

    def _to_the_program(self, words: list[Word]) -> Iterator[Decision]:
        name, *arguments = [word.value for word in words]
        if name in ("find", "awk", "sed", "test") and any(word.is_glob() for word in words):
            yield decision.prompt(f"a wildcard outside quotes could give {name} any flag")
        if name == "find" and any("[" in word.value for _, word in programs.files(words)):
            yield decision.prompt("a path given to find could be a wildcard")
        if name in ("cp", "mv") and any(argument.startswith("-") for argument in arguments):
            yield decision.prompt(f"the client asks before {name} with flags, in spite of a rule for {name}")
        if name == "cd" and not arguments:
            yield decision.prompt("it changes to the home folder")
        for move in self.moves[:1]:
            if name == "git":
                yield decision.prompt("it changes folder and runs git, which no rule for git or cd covers")
            is_certain = (
                move.is_plain() and move.words[0].value == "cd" and move.words[-1].value.startswith(("/", "./"))
            )
            if self.some_reads_denied and not is_certain and programs.reads_relative_paths(words):
                why = "after a relative cd the client cannot check its paths against the Read deny rules"
                yield Decision(
                    decision.NEEDS_APPROVAL, why, fix="Give cd an absolute path, or start it with ./ instead."
                )

    def _to_a_path(self, access: str, word: Word, folder: str, literal: bool, may_edit: bool) -> Iterator[Decision]:
        """With `literal`, the client must be able to tell the one file that is meant."""
        names = [name for name in word.value.split("/") if name not in ("", ".")]
        climbs_back = any(above != ".." and name == ".." for above, name in zip(names, names[1:]))
        other_home = word.raw.startswith("~") and word.raw[1:2] not in "/"
        open_ended = word.raw.startswith("~") or not set(word.value).isdisjoint("*?[" + UNKNOWN_TEXT)
        if climbs_back or other_home or (literal and (open_ended or self.moves)):
            after = " after a cd" if self.moves else ""
            yield decision.prompt(f"the client cannot tell which file {word.raw} is{after}")
        for target in self._targets(access, word, folder):
            if (verdict := target.by_place(may_edit)).outcome != decision.RUNS:
                yield verdict
