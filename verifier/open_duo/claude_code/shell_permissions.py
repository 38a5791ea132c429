"""What the client does with shell text: with each command in it, and each file that one of them names."""

from __future__ import annotations

import os

from . import decision, path_patterns, programs, shell
from .decision import Decision
from .file_permissions import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .rules import Rule
    from .settings import Settings
    from .shell import Command, Word

_ACCEPTED_EDITS = ("mkdir", "touch", "rm", "rmdir", "cp", "sed")


def judge(settings: Settings, tool: str, text: str, cwd: str, mode: str) -> Decision:
    if denies := settings.whole_tool("deny", "Bash"):
        return decision.by_rules(denies)
    try:
        return _Call(settings, tool, text.strip(), cwd, mode).decide()
    except shell.Unreadable as error:
        if denies := [rule for rule in settings.specific("deny", "Bash") if rule.matches_command(text.strip())]:
            return decision.by_rules(denies)
        why = f"this script cannot follow the command: {error}"
        return Decision(decision.UNKNOWN, why, fix="Ask about each simple command in it.")


class _Call:
    def __init__(self, settings: Settings, tool: str, text: str, cwd: str, mode: str) -> None:
        self.settings, self.tool, self.text, self.cwd, self.mode = settings, tool, text, cwd, mode
        self.script = shell.Script(text)
        self.commands = [command for command in self.script.commands if not self._stays_here(command)]
        self.programs = [programs.unwrapped(command.words) for command in self.commands if command.runs_a_program()]
        self.moves = [words for words in self.programs if words[0].value in ("cd", "pushd", "popd")]

    def decide(self) -> Decision:
        """The client's checks, in its order. The first that speaks decides."""
        if denies := self._denies():
            return decision.by_rules(denies)
        targets = list(self._targets())
        path_denies = [rule for target in targets for rule in target.rules("deny")]
        guards = [] if self.mode == "bypassPermissions" else list(filter(None, map(Target.guard, targets)))
        if path_denies and not self.script.opaque:
            return decision.by_rules(path_denies)
        if asks := self._whole_tool("ask") + self._restricting("ask"):
            return decision.by_rules(asks)
        if why := self._always_asks(targets):
            return decision.prompt(why)
        if guards and not self.script.opaque:
            return guards[0]
        verdict = self._by_allow_rules()
        if verdict.outcome == decision.RUNS and (path_denies or guards):
            why = f"it names a denied or protected path, which the client may overlook beside {self.script.opaque}"
            return Decision(decision.UNKNOWN, why, path_denies, "Ask about each simple command in it.")
        return verdict

    def _by_allow_rules(self) -> Decision:
        if self.mode == "bypassPermissions":
            return decision.BYPASSED
        verdict = self._by_specific_rules()
        if "&" in self.script.joints and (verdict.outcome == decision.RUNS or "|" in self.script.joints):
            # This prompt takes the place of a pass, and so outlasts even a bare Bash.
            return decision.prompt("it leaves a command running in the background")
        everything = self._whole_tool("allow")
        return decision.by_rules(everything) if everything and verdict.outcome != decision.RUNS else verdict

    def _by_specific_rules(self) -> Decision:
        if not self.script.opaque and (objection := next(self._objections(), None)):
            return objection
        exact = self._exact("allow")
        if why := next(filter(None, self._needs_exact_rule()), ""):
            return decision.by_rules(exact) if exact else decision.prompt(why, _rule_for(self.text))
        if exact and "|" not in self.script.joints:
            return decision.by_rules(exact)
        verdicts = [self._one_command(command) for command in self.commands]
        rules = [rule for verdict in verdicts for rule in verdict.rules]
        passed = Decision(decision.RUNS, "; ".join(dict.fromkeys(v.why for v in verdicts)) or "it does nothing", rules)
        return next((verdict for verdict in verdicts if verdict.outcome != decision.RUNS), passed)

    def _stays_here(self, command: Command) -> bool:
        values = [word.value for word in command.words]
        return command.plain and values in [["cd", here] for here in (".", "./", self.cwd, self.cwd + "/")]

    def _needs_exact_rule(self) -> Iterator[str]:
        if self.script.opaque:
            yield f"the client cannot check a command with {self.script.opaque}"
        if self.script.sets_variables:
            yield "it sets a variable, which prompts at least until the conversation has run another command"
        for words in self.programs:
            yield from map(programs.needs_exact_rule, (words, programs.past_environment(words) or words))

    # Rules about commands

    def _whole_tool(self, list_name: str) -> list[Rule]:
        return self.settings.whole_tool(list_name, "Bash") or self.settings.whole_tool(list_name, self.tool)

    def _exact(self, list_name: str, text: str = "") -> list[Rule]:
        rules = self.settings.specific(list_name, "Bash")
        return [rule for rule in rules if rule.matches_exactly(text or self.text)]

    def _denies(self) -> list[Rule]:
        """An ask rule that spells a command out exactly outranks a wildcard deny of it."""
        texts = [shell.written(programs.unwrapped(command.words)) for command in self.commands if command.words]
        asked = {text for text in texts if self._exact("ask", text) and not self._exact("deny", text)}
        return self._restricting("deny", asked)

    def _restricting(self, list_name: str, except_for: set[str] | None = None) -> list[Rule]:
        """The deny or ask rules that match, which see each command in every spelling."""
        texts = {self.text} if self.script.opaque and {"<", ">"}.isdisjoint(self.text.partition('"')[0]) else set()
        for command in self.commands:
            if command.runs_a_program() and shell.written(programs.unwrapped(command.words)) not in (except_for or ()):
                texts.update(programs.spellings(command.words), [shell.written(command.words) + command.here_strings])
        if self.script.joints == {"|"}:
            texts.add(" | ".join(shell.written(command.words) for command in self.commands))
        rules = self.settings.specific(list_name, "Bash")
        return self._exact(list_name) + [rule for rule in rules if any(map(rule.matches_command, texts))]

    def _one_command(self, command: Command) -> Decision:
        if not command.runs_a_program():
            return decision.prompt("a redirect stands without a command")
        words = programs.unwrapped(command.words)
        text = shell.written(words)
        texts = {shell.written(command.words), text}
        unseen_reads = self._denies_reads() and programs.reads_unseen_files(words)
        behind_xargs = "" if unseen_reads else programs.behind_xargs(words)
        if rules := [
            rule
            for rule in self.settings.specific("allow", "Bash")
            if any(map(rule.matches_command, texts))
            or (behind_xargs and not rule.is_exact() and rule.matches_command(behind_xargs))
        ]:
            return decision.by_rules(rules)
        if unseen_reads:
            why = "xargs reads files that the client cannot check against the Read deny rules"
            return decision.prompt(why, _rule_for(text))
        from .read_only import is_read_only

        holds_commands = any("$(" in word.raw or "`" in word.raw for word in words if shell.UNKNOWN_TEXT in word.value)
        nested = [other for other in self.commands if holds_commands and other.nested and other.runs_a_program()]
        if is_read_only(command.words) and all(is_read_only(one.words) and not _redirected(one) for one in nested):
            return Decision(decision.RUNS, "read-only commands need no rule")
        unhidden = command.words[0].value != "timeout" or words[0].value == "mkdir"
        if self.mode in decision.EDITING_MODES and words[0].value in _ACCEPTED_EDITS and unhidden:
            if words[0].value != "sed" or programs.is_plain_sed(words, in_place=True):
                return Decision(decision.RUNS, f"{self.mode} mode accepts edits inside the working folders")
        return decision.prompt(f"no allow rule covers {text}", _rule_for(text))

    # The files that commands name

    def _denies_reads(self) -> bool:
        return any(rule.list == "deny" and rule.tool == "Read" for rule in self.settings.rules)

    def _target(self, access: str, word: Word, folder: str = "") -> Target:
        """The file that a word names; for a glob, the folder that it searches."""
        path = word.value.replace(shell.UNKNOWN_TEXT, "$")
        if len(path) > path_patterns.LONGEST_PATH:
            raise shell.Unreadable("a path in it is too long")
        if word.is_glob():
            path = os.path.dirname(path.replace("?", "*").replace("[", "*").partition("*")[0])
        return Target(self.settings, access, os.path.join(folder, os.path.expanduser(path)), self.cwd, by_shell=True)

    def _in_folders(self) -> Iterator[tuple[Command, str]]:
        """Each command, with the folder that the cd commands before it lead to."""
        folder = self.cwd
        for command in self.commands:
            yield command, folder
            if len(command.words) == 2 and command.words[0].value == "cd":
                folder = self._target("Read", command.words[1], folder).path[: path_patterns.LONGEST_PATH]

    def _targets(self) -> Iterator[Target]:
        for command, folder in self._in_folders():
            words = programs.past_environment(command.words)
            named = [(access, word) for access, word in programs.files(words) if access != "Edit" or not word.is_glob()]
            named += [(access, shell.Word(word.raw, word.value)) for access, word in _redirected(command)]
            yield from (self._target(*one, start) for one in named for start in dict.fromkeys((self.cwd, folder)))

    def _always_asks(self, targets: list[Target]) -> str:
        """Why the client asks even in bypassPermissions mode, if it does."""
        for command, folder in self._in_folders():
            words = programs.past_environment(command.words)
            name, *arguments = [word.value for word in words] or [""]
            if name in ("rm", "rmdir"):
                for word in programs.operands(words):
                    if self._is_sweeping(word, folder):
                        return f"the client always asks before it removes {word.raw}"
            if name in ("sh", "bash", "zsh") and "-c" in arguments[:-1] and "rm" in arguments[-1].split():
                inner = _Call(self.settings, self.tool, arguments[arguments.index("-c") + 1], folder, self.mode)
                if inner._denies() or inner._always_asks([]):
                    return f"the client always asks before {name} -c runs a sweeping or denied rm"
        if self.settings.values.get("blockReadsOutsideWorkingDirectories"):
            inline_code = any(word.value in ("-c", "-e") for words in self.programs for word in words[1:2])
            if self.script.opaque or inline_code or not all(target.is_inside() for target in targets):
                return "blockReadsOutsideWorkingDirectories is set, and it may read outside the working folders"
        return ""

    def _is_sweeping(self, word: Word, folder: str) -> bool:
        """Whether rm could take a top-level folder, the home, the project, or all that is in one of them."""
        if shell.UNKNOWN_TEXT in word.value:
            rest = word.value.replace(shell.UNKNOWN_TEXT, "")
            return rest in ("/", "/*") or word.raw.startswith(("$(", "`"))
        path = word.value.rstrip("/") or "/"
        emptied = path == "*" or path.endswith("/*")
        path = path[:-1] if emptied else path
        if self.moves and not os.path.isabs(path) and (emptied or os.path.normpath(path) in (".", "..")):
            return True
        path = self._target("Edit", shell.Word(path, path), folder).path
        holds_project = path_patterns.names_below(path, self.settings.project) is not None
        return holds_project or path.count("/") == 1 or path == os.path.expanduser("~") or (emptied and "*" in path)

    def _objections(self) -> Iterator[Decision]:
        """The prompts that no Bash(...) rule spares."""
        if self.script.uncheckable:
            yield decision.prompt(f"the client cannot check a command with {self.script.uncheckable}")
        if len(self.moves) > 1:
            yield decision.prompt("it changes folder more than once")
        plain_words = [command.words for command in self.commands if command.plain]
        vague_move = any(
            words not in plain_words or not words[-1].value.startswith(("/", "./")) for words in self.moves
        )
        for words in self.programs:
            name, *arguments = [word.value for word in words]
            if name in ("find", "awk", "sed", "test") and any(word.is_glob() for word in words):
                yield decision.prompt(f"a wildcard outside quotes could give {name} any flag")
            if name in ("cp", "mv") and any(argument.startswith("-") for argument in arguments):
                yield decision.prompt(f"the client asks before {name} with flags, whatever the allow rules say")
            if name == "git" and self.moves:
                yield decision.prompt("it changes folder and runs git, which the client always asks about")
            if name == "cd" and not arguments:
                yield decision.prompt("it changes to the home folder")
            if name == "find" and any("[" in word.value for _, word in programs.files(words)):
                yield decision.prompt("a path given to find could be a wildcard")
            if vague_move and self._denies_reads() and programs.reads_relative_paths(words):
                why = "after a relative cd the client cannot check its paths against the Read deny rules"
                yield Decision(decision.NEEDS_APPROVAL, why, fix="Give cd an absolute path, or one that starts with ./")
        for command, folder in self._in_folders():
            words, redirected = programs.past_environment(command.words), _redirected(command)
            for access, word in programs.files(words) + redirected:
                must_be_literal = access != "Read" or (access, word) in redirected
                if _is_ambiguous(word, must_be_literal) or (self.moves and must_be_literal):
                    yield decision.prompt(f"the client cannot tell which file {word.raw} is")
                may_edit = self.mode in decision.EDITING_MODES or (access, word) not in redirected
                for start in dict.fromkeys((self.cwd, folder)):
                    verdict = self._target(access, word, start).by_place(may_edit)
                    if verdict.outcome != decision.RUNS:
                        yield verdict


def _rule_for(command: str) -> str:
    """The exact allow rule for a command, where one is short and plain enough to suggest."""
    return f"Bash({command})" if len(command) < 200 and set(command).isdisjoint("*\n\\") else ""


def _redirected(command: Command) -> list[tuple[str, Word]]:
    named = [(operator, word) for operator, word in command.redirects if word.value != "/dev/null"]
    return [("Read" if operator == "<" else "Edit", word) for operator, word in named]


def _is_ambiguous(word: Word, must_be_literal: bool) -> bool:
    names = [name for name in word.value.split("/") if name not in ("", ".")]
    climbs_back = any(above != ".." and name == ".." for above, name in zip(names, names[1:]))
    other_home = word.raw.startswith("~") and word.raw[1:2] not in "/"
    wild = not set(word.value).isdisjoint("*?[" + shell.UNKNOWN_TEXT) or word.raw.startswith("~")
    return climbs_back or other_home or (must_be_literal and wild)
