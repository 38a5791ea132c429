"""Tell a refusal by a deny rule from every other result of a call, and name the rule.

A call is {"id", "tool", "input", "cwd", "agent"}. A refusal is a call with its "rules" added, and either "foreseen"
or what the client "said" and the "source" that it gave for the rule.
"""

from __future__ import annotations

import os

from .. import common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..common import Json
    from .settings import Settings
    from .transcript import Transcript

NO_RULES, ANNOUNCED, UNANNOUNCED = "no deny rules", "announced", "unannounced"

# A call that one of these tools' rules refuses passes PreToolUse first. One that a path rule refuses, or that names
# a tool which a rule has taken away, does not: only the transcript tells of it before its batch ends.
_ANNOUNCING_TOOLS = ("Bash", "WebFetch", "Skill", "Agent", "Task")
_FILE_TOOLS = ("Read", "Edit", "Write", "NotebookEdit", "Grep", "Glob")
_PATH_REFUSALS = (
    "<tool_use_error>File is in a directory that is denied by your permission settings.",
    "<tool_use_error>File is covered by a Read deny rule in your permission settings",
    "Permission to read ",
    "Permission to edit ",
)
_OPENINGS = {
    **dict.fromkeys(_FILE_TOOLS, _PATH_REFUSALS),
    "WebFetch": ("WebFetch denied access to ",),
    "Skill": ("Skill execution blocked by permission rules",),
}
_CANNOT_JUDGE = (OSError, ValueError, RecursionError, common.Error)
_RESULT_PATIENCE = 0.5  # seconds; spent only on a result that reads like a refusal


class Judge:
    """The settings are read, and their modules imported, only when a call needs them."""

    def __init__(self, cwd: str, no_stop: list[str]) -> None:
        self.project = os.environ.get("CLAUDE_PROJECT_DIR") or cwd
        self.no_stop = no_stop

    def what_to_watch(self) -> str:
        try:
            rules = [rule for rule in self._settings(self.no_stop).rules if rule.list == "deny"]
        except _CANNOT_JUDGE:
            return UNANNOUNCED
        if not rules:
            return NO_RULES
        return ANNOUNCED if all(rule.tool in _ANNOUNCING_TOOLS and rule.specifier for rule in rules) else UNANNOUNCED

    def foresee(self, call: Json) -> Json | None:
        """The refusal that the settings have in store for a call whose result is not known yet."""
        rules = self._deny_rules(call, self.no_stop)
        return {**call, "rules": rules, "foreseen": True} if rules else None

    def recognise(self, call: Json, text: object, transcript: Transcript) -> Json | None:
        """The refusal that `text`, the result of a call, reports. Hooks are given the text without its error flag."""
        if not isinstance(text, str) or not _may_be_refusal(text):
            return None
        rules = self._deny_rules(call, self.no_stop)
        if self.no_stop and not rules and self._deny_rules(call, []):
            return None  # refused only by rules that steer
        worded, source = _worded_as_refusal(call, text, bool(rules)), None
        if worded and rules:
            refused = True
        elif result := transcript.result(call["id"], _RESULT_PATIENCE):  # tells a refusal from a quotation of one
            source = result["source"]
            refused = result["failed"] and (worded or source is not None)
        else:
            refused = worded or bool(rules)
        return {**call, "rules": rules, "source": source, "said": text} if refused else None

    def _settings(self, without: list[str]) -> Settings:
        from . import settings

        loaded = settings.load(self.project)
        loaded.rules = [rule for rule in loaded.rules if rule.text not in without]
        return loaded

    def _deny_rules(self, call: Json, without: list[str]) -> list[Json]:
        from . import permissions

        try:
            decision = permissions.judge(self._settings(without), call["tool"], call["input"], call["cwd"], "default")
        except _CANNOT_JUDGE:
            return []  # a refusal still stops, unnamed
        rules = decision.rules if decision.outcome == "denied" else []
        return [{"text": rule.text, "file": rule.file} for rule in rules if rule.list == "deny"]


def _may_be_refusal(text: str) -> bool:
    """Wide, since the client has many wordings, yet false for nearly every ordinary result."""
    if text.startswith("Permission to "):
        return True
    return "\n" not in text and any(word in text for word in ("denied", "deny", "blocked", "No such tool"))


def _worded_as_refusal(call: Json, text: str, rule_matches: bool) -> bool:
    """Whether these are the client's words for refusing this very call, as opposed to another."""
    if text.startswith(f"<tool_use_error>Error: No such tool available: {call['tool']}"):  # taken away, or misspelt
        return rule_matches or "is disabled for this session, in subagents as well" in text
    if call["tool"] in ("Bash", "Monitor"):
        command = str(call["input"].get("command")).strip()
        return text.startswith(f"Permission to use Bash with command {command} has been denied.")
    if call["tool"] in ("Agent", "Task"):
        return text.startswith("Agent type '") and "' has been denied by permission rule '" in text
    return text.startswith(_OPENINGS.get(call["tool"], ()))
