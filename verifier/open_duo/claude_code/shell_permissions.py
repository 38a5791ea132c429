"""What the client does with shell text: its checks in their order, and the rules that match each command."""

from __future__ import annotations

from . import decision, programs, shell
from .decision import Decision
from .file_permissions import Target
from .shell import written
from .shell_files import Files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .rules import Rule
    from .settings import Settings
    from .shell import Command

_ACCEPTED_EDITS = ("mkdir", "touch", "rm", "rmdir", "cp", "sed")
_EXPORTS = ("export", "declare", "typeset", "readonly", "local")
_ASK_IN_PARTS = "Ask about each simple command in it."


def judge(settings: Settings, tool: str, text: str, cwd: str, mode: str) -> Decision:
    if denies := settings.whole_tool("deny", "Bash"):
        return decision.by_rules(denies)
    try:
        return _Call(settings, tool, text.strip(), cwd, mode).decide()
    except shell.Unreadable as error:
        if denies := [rule for rule in settings.specific("deny", "Bash") if rule.matches_command(text.strip())]:
            return decision.by_rules(denies)
        return Decision(decision.UNKNOWN, f"this script cannot follow the command: {error}", fix=_ASK_IN_PARTS)


class _Call:
    def __init__(self, settings: Settings, tool: str, text: str, cwd: str, mode: str) -> None:
        self.settings, self.tool, self.text, self.cwd, self.mode = settings, tool, text, cwd, mode
        self.rules = {name: settings.specific(name, "Bash") for name in ("deny", "ask", "allow")}
        self.script = shell.Script(text)
        self.commands = self.script.commands[1:] if self._starts_by_staying_here() else self.script.commands
        self.files = Files(settings, self.commands, cwd)
        exporting = [command.words for command in self.commands if command.words and command.words[0].raw in _EXPORTS]
        self.exported = [word.raw for words in exporting for word in words if "=" in word.raw]

    def _starts_by_staying_here(self) -> bool:
        """The client drops a leading cd to the folder that it is in."""
        return any(
            first.is_plain() and [word.value for word in first.words] == ["cd", here]
            for first in self.script.commands[:1]
            for here in (".", "./", self.cwd, self.cwd + "/")
        )

    def decide(self) -> Decision:
        """The first check that speaks decides."""
        if denies := self._restricting("deny"):
            return decision.by_rules(denies)
        targets = list(self.files.named())
        path_denies = [rule for target in targets for rule in target.rules("deny")]
        guards = [] if self.mode == "bypassPermissions" else list(filter(None, map(Target.guard, targets)))
        if path_denies and not self.script.opaque:
            return decision.by_rules(path_denies)
        if asks := self._whole_tool("ask") + self._restricting("ask"):
            return decision.by_rules(asks)
        if why := self._asks_in_every_mode(targets):
            return decision.prompt(why)
        if guards and not self.script.opaque:
            return guards[0]
        verdict = decision.BYPASSED if self.mode == "bypassPermissions" else self._by_allow_rules()
        if verdict.outcome == decision.RUNS and (path_denies or guards):
            why = f"it names a denied or protected path, which the client may overlook beside {self.script.opaque}"
            return Decision(decision.UNKNOWN, why, path_denies, _ASK_IN_PARTS)
        return verdict

    def _whole_tool(self, list_name: str) -> list[Rule]:
        return self.settings.whole_tool(list_name, "Bash") or self.settings.whole_tool(list_name, self.tool)

    def _exact(self, list_name: str, text: str) -> list[Rule]:
        return [rule for rule in self.rules[list_name] if rule.matches_exactly(text)]

    def _restricting(self, list_name: str) -> list[Rule]:
        """The deny or ask rules that match. They see each command in every spelling, and a pipeline whole."""
        redirects = "<" in (before_quotes := self.text.partition('"')[0]) or ">" in before_quotes
        texts = {self.text} if self.script.opaque and not redirects else set()
        if self.script.joints == {"|"}:
            texts.add(" | ".join(written(command.words) for command in self.commands))
        for command in filter(shell.Command.runs_a_program, self.commands):
            # An ask rule that spells a command out outranks a wildcard deny of it.
            text = written(programs.unwrapped(command.words))
            if list_name == "ask" or self._exact("deny", text) or not self._exact("ask", text):
                texts.update(programs.spellings(command.words), [written(command.words) + command.here_strings])
        matching = [rule for rule in self.rules[list_name] if any(map(rule.matches_command, texts))]
        return self._exact(list_name, self.text) + matching

    def _asks_in_every_mode(self, targets: list[Target]) -> str:
        if word := self.files.sweeping_removal():
            return f"the client always asks before it removes {word.raw}"
        for _, words, folder in self.files.steps:
            name, flag, code, *_ = [word.value for word in words] + ["", "", ""]
            if name in ("sh", "bash", "zsh") and flag in ("-c", "-lc") and "rm" in code.split():
                inner = _Call(self.settings, self.tool, code, folder, self.mode)
                if inner._restricting("deny") or inner.files.sweeping_removal():
                    return f"the client always asks before {name} -c runs a sweeping or denied rm"
            if self.settings.values.get("blockReadsOutsideWorkingDirectories"):
                if self.script.opaque or flag in ("-c", "-e") or not all(map(Target.is_inside, targets)):
                    return "blockReadsOutsideWorkingDirectories is set, and it may read outside the working folders"
        return ""

    def _by_allow_rules(self) -> Decision:
        verdict, everything = self._by_specific_rules(), self._whole_tool("allow")
        # This prompt takes the place of a pass, and so outlasts even a bare Bash in allow.
        could_pass = verdict.outcome == decision.RUNS or "|" in self.script.joints or self.script.sets_variables
        if "&" in self.script.joints and could_pass:
            return decision.prompt("it leaves a command running in the background")
        return decision.by_rules(everything) if everything and verdict.outcome != decision.RUNS else verdict

    def _by_specific_rules(self) -> Decision:
        if self.script.uncheckable and not self.script.opaque:
            return decision.prompt(f"the client cannot check a command with {self.script.uncheckable}")
        if not self.script.opaque and (objection := next(self.files.objections(self.mode), None)):
            return objection
        exact = self._exact("allow", self.text)
        if why := next(filter(None, self._needs_exact_rule()), ""):
            return decision.by_rules(exact) if exact else decision.prompt(why, _rule_for(self.text))
        if exact and "|" not in self.script.joints:
            return decision.by_rules(exact)
        verdicts = [self._one_command(command) for command in self.commands]
        why = "; ".join(dict.fromkeys(verdict.why for verdict in verdicts)) or "it does nothing"
        passed = Decision(decision.RUNS, why, [rule for verdict in verdicts for rule in verdict.rules])
        return next((verdict for verdict in verdicts if verdict.outcome != decision.RUNS), passed)

    def _needs_exact_rule(self) -> Iterator[str]:
        if self.script.opaque:
            yield f"the client cannot check a command with {self.script.opaque}"
        if self.script.sets_variables:
            yield "it sets a variable, which prompts at least until the conversation has run another command"
        if self.exported and ("|" in self.script.joints or "~" in "".join(self.exported)):
            yield "the client cannot check a variable that is exported in a pipe, or that holds a ~"
        yield from (programs.needs_exact_rule(words) for _, words, _ in self.files.steps if words)

    def _one_command(self, command: Command) -> Decision:
        if not command.runs_a_program():
            return decision.prompt("a redirect stands without a command")
        words = programs.unwrapped(command.words)
        text = written(words)
        unseen_reads = self.files.some_reads_denied and programs.reads_unseen_files(words)
        behind_xargs = "" if unseen_reads else programs.behind_xargs(words)
        texts = {written(command.words), text}
        allows = [rule for rule in self.rules["allow"] if any(map(rule.matches_command, texts))]
        if behind_xargs:
            allows += [
                rule for rule in self.rules["allow"] if not rule.is_exact() and rule.matches_command(behind_xargs)
            ]
        if allows:
            return decision.by_rules(allows)
        if unseen_reads:
            why = "xargs reads files that the client cannot check against the Read deny rules"
            return decision.prompt(why, _rule_for(text))
        if not self.exported and self._is_read_only(command):
            return Decision(decision.RUNS, "read-only commands need no rule")
        name = next(word.value for word in command.words if not word.assigns())
        if self.mode in decision.EDITING_MODES and name in _ACCEPTED_EDITS and name == words[0].value:
            if name != "sed" or programs.is_plain_sed(words, in_place=True):
                return Decision(decision.RUNS, f"{self.mode} mode accepts edits inside the working folders")
        return decision.prompt(f"no allow rule covers {text}", _rule_for(text))

    def _is_read_only(self, command: Command) -> bool:
        from .read_only import is_read_only  # its tables are large, and a denied or allowed call does without

        if command.here_strings and command.words[0].value not in ("cat", "grep"):
            return False
        unknown = "".join(word.raw for word in command.words if shell.UNKNOWN_TEXT in word.value)
        nested = [other for other in self.commands if other.nested] if "$(" in unknown or "`" in unknown else []
        return is_read_only(command.words) and all(not one.redirects and is_read_only(one.words) for one in nested)


def _rule_for(command: str) -> str:
    """The exact allow rule for a command, where one is short and plain enough to suggest."""
    return f"Bash({command})" if len(command) < 200 and set(command).isdisjoint("*\n\\") else ""
