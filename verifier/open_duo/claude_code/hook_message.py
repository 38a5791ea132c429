"""What the hook tells the human about a refusal."""

from __future__ import annotations

import json

from .. import common, display
from . import hook_block, locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..common import Json

_MAIN_INPUTS = ("command", "file_path", "notebook_path", "path", "url", "skill", "subagent_type", "query")
_MOST_RULES = 3  # the client cuts a hook's output at 10,000 characters
_UNTIL = "No tool runs in this conversation until your next prompt."


def _quoted(text: str) -> str:
    return display.shorten(display.visible(text), 400)


def headline(refusal: Json) -> str:
    """One line, which the model reads too."""
    if "damaged" in refusal:
        return f"open-duo: {_quoted(refusal['damaged'])} is damaged. Stop and wait for the human."
    rules = [f"{_quoted(rule['text'])} in {_quoted(rule['file'])}" for rule in refusal["rules"][:1]]
    return f"open-duo: a call was refused by {''.join(rules) or 'a deny rule'}. Stop and wait for the human."


def request(refusal: Json, no_stop: list[str]) -> str:
    """The call, the rule, its file and the choices."""
    if "damaged" in refusal:
        return (
            f"open-duo stopped the agent: its state file is damaged, so a refusal may have been lost.\n"
            f"  File: {_quoted(refusal['damaged'])}\n"
            f"{_UNTIL} Look at the last few calls above, then say how to go on."
        )
    rules, whose = refusal["rules"], "its subagent's" if refusal["agent"] else "its"
    lines = [
        f"open-duo stopped the agent: a deny rule refused {whose} call.",
        f"  Call: {_quoted(refusal['tool'])}: {_quoted(_target(refusal['input']))}",
    ]
    for rule in rules[:_MOST_RULES]:
        lines += [f"  Rule: {_quoted(rule['text'])}", f"  File: {_quoted(rule['file'])}"]
    if len(rules) > _MOST_RULES:
        lines.append(f"  And {display.count(len(rules) - _MOST_RULES, 'more rule')}.")
    if not rules:
        lines += [f"  Rule: {_whereabouts(refusal['source'])}", f"  Claude Code said: {_quoted(refusal['said'])}"]
    return "\n".join([*lines, f"{_UNTIL} Your choices:", *_choices(rules, no_stop)])


def _target(tool_input: Json) -> str:
    values = (tool_input.get(key) for key in _MAIN_INPUTS)
    return next((value for value in values if isinstance(value, str)), json.dumps(tool_input, ensure_ascii=False))


def _whereabouts(source: str | None) -> str:
    if source == "cliArg":
        return "on the command line that started Claude Code (--disallowedTools)"
    scope = f"; Claude Code says it is in {_quoted(source)}" if source else ""
    return f"not identified{scope}. /permissions lists the rules in force."


def _choices(rules: list[Json], no_stop: list[str]) -> list[str]:
    managed = any(rule["file"].startswith(locations.managed_folder()) for rule in rules)
    move = "Have your administrator move" if managed else "Move"
    choices = [
        "  1. Do it yourself, then tell the agent to go on.",
        f'  2. {move} the rule from "deny" to "ask", then say "try again". You approve each such call.',
        "  3. Say no, and what to do instead.",
    ]
    if 0 < len(rules) <= _MOST_RULES:
        flags = hook_block.no_stop_flags([*no_stop, *dict.fromkeys(rule["text"] for rule in rules)])
        choices += [
            "  4. If the rule only steers, replace the hook's block with what this prints (add your --store, if any):",
            f"     {hook_block.command('claude_hook', ['--print-settings', *flags], display.shell_word)}",
        ]
    return choices


def fault(error: BaseException) -> str:
    if isinstance(error, OSError):
        cause = f"{error.filename or 'its input or output'}: {error.strerror}"
    elif isinstance(error, common.Error):
        cause = str(error.args[0])
    elif isinstance(error, (ValueError, RecursionError)):
        cause = f"unreadable input ({error})"
    else:
        cause = f"internal fault: {error!r}"
    return (
        f"open-duo's hook could not do its work: {_quoted(cause).rstrip('.')}.\n"
        "It blocks tool calls for as long as that lasts. Put it right, or take the hook out of your settings."
    )
