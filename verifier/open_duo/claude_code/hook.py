"""Answer one of Claude Code's hook events: begin a hold at a refusal, keep it, and lift it at a human's prompt.

Runs overlap, so the state is locked only for moments, never across a wait, and is read afresh for each decision.
"""

from __future__ import annotations

import json
import sys

from .. import common
from . import refusals
from .hook_state import State
from .transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..common import Json

BLOCK = 2  # the one exit code that the client heeds

# Seconds that a call waits to learn of the calls before it in its batch. It ends when the transcript shows the batch.
_WAIT_ALONE = 0.02  # the hooks of parallel calls start together, and each needs a moment to record its own
_WAIT_IN_COMPANY = 0.075  # for a refusal that the settings files do not foretell
_WAIT_FOR_UNANNOUNCED = 0.2  # the transcript is the only witness, and it is about 0.1 s late
_WAIT_FOR_PROMPT = 2.0  # only under a hold
_WAIT_FOR_FILE = 0.4  # the same, where there may never be a transcript

_TURNS_KEPT = 20  # so that a late event of an earlier turn cannot pass for a new prompt
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
_NEVER_BLOCKED = ("UserPromptSubmit", "Stop")


def answer(no_stop: list[str]) -> int:
    """Read an event from standard input and reply. A fault blocks a tool call, never a prompt or a turn's end."""
    name = None
    try:
        event = json.loads(sys.stdin.buffer.read(common.MAX_FILE_BYTES))
        name = _field(event, "hook_event_name", str)
        return Run(event, no_stop).handle(name)
    except (Exception, KeyboardInterrupt) as error:
        from . import hook_message

        message = hook_message.fault(error)
    try:
        if name in _NEVER_BLOCKED:
            _reply({"systemMessage": message})
        else:
            _complain(message)
    except OSError:
        pass  # the exit code still says it
    return common.OK if name in _NEVER_BLOCKED else BLOCK


class Run:
    def __init__(self, event: Json, no_stop: list[str]) -> None:
        self.event, self.no_stop = event, no_stop
        self.state = State(_field(event, "session_id", str))
        self.agent: str | None = _field(event, "agent_id", str, required=False)
        self.cwd: str = _field(event, "cwd", str)
        self.main_transcript = Transcript(_field(event, "transcript_path", str, required=False) or "")
        self.transcript = self.main_transcript.of_subagent(self.agent) if self.agent else self.main_transcript
        self.judge = refusals.Judge(self.cwd, no_stop)

    def handle(self, name: str) -> int:
        handlers = {
            "UserPromptSubmit": self.prompt_submitted,
            "PreToolUse": self.before_call,
            "PostToolBatch": self.after_batch,
            "Stop": self.turn_ended,
            "SessionEnd": self.conversation_ended,
        }
        if name in handlers:
            return handlers[name]()
        if "tool_use_id" in self.event and not name.startswith(("PostToolUse", "Permission")):
            raise common.Error(f"a tool call came with the unknown event {name!r}")
        return common.OK

    def prompt_submitted(self) -> int:
        """Machines submit prompts too, and the transcript says whose this is only later. So nothing is lifted yet."""
        prompt = _field(self.event, "prompt", str).strip()
        with self.state as state:
            from_machine = prompt.startswith("<task-notification>") or prompt in state.scheduled
            if state.hold and not from_machine:
                state.hold["heard"] = True
            self._note_turn(state)
        self._what_to_watch()
        return common.OK

    def before_call(self) -> int:
        call = self._call(self.event)
        self._lift_if_answered()
        with self.state as state:
            held = state.hold is not None
            if not held:
                state.open_calls[call["id"]] = call
                if call["tool"] in _SCHEDULING_TOOLS:
                    state.scheduled = sorted({*state.scheduled, str(call["input"].get("prompt")).strip()})
        refusal = None if held else self._refusal_beside(call)
        with self.state as state:
            if refusal and not state.hold:
                state.set_hold(refusal)
            # The refused call itself is left to the client, whose refusal confirms the hold when the batch ends.
            if not state.hold or state.foreseen_call() == call["id"]:
                return common.OK
        from . import hook_message

        # The turn is ended after the batch, once: ending it here would skip that event and repeat the message.
        reason = hook_message.headline(state.hold["refusal"])
        decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        return _reply({"hookSpecificOutput": decision})

    def after_batch(self) -> int:
        results = [(self._call(item), item.get("tool_response")) for item in _field(self.event, "tool_calls", list)]
        self._lift_if_answered()
        found = (self.judge.recognise(call, text, self.transcript) for call, text in results)
        refusal = next(filter(None, found), None)
        with self.state as state:
            ended = {call["id"] for call, _ in results}
            state.open_calls = {key: call for key, call in state.open_calls.items() if key not in ended}
            if state.foreseen_call() in ended or (refusal and state.foreseen_call()):
                state.hold = None  # a forecast gives way to what really happened
            if refusal and not state.hold:
                state.set_hold(refusal)
            if not state.hold:
                return common.OK
            state.hold["shown"] |= not self.agent
        from . import hook_message

        reply: Json = {"continue": False, "stopReason": hook_message.headline(state.hold["refusal"])}
        # This ends only a subagent. The main thread gives the message when it next ends a batch or a turn.
        return _reply(reply if self.agent else {**reply, "systemMessage": self._request(state.hold)})

    def turn_ended(self) -> int:
        self._lift_if_answered()
        with self.state as state:
            if not state.hold or state.hold["shown"]:
                return common.OK
            state.hold["shown"] = True
        return _reply({"systemMessage": self._request(state.hold)})

    def conversation_ended(self) -> int:
        """The standard error of a failed SessionEnd hook is the one way to reach the user of a plain `claude -p`."""
        with self.state as state:
            if not state.hold:
                if not state.scheduled:  # those may still fire if the conversation is resumed
                    state.remove()
                return common.OK
        _complain(f"\n{self._request(state.hold)}")
        return BLOCK

    def _call(self, source: Json) -> Json:
        call = {"id": _field(source, "tool_use_id", str), "tool": _field(source, "tool_name", str)}
        tool_input = source.get("tool_input")  # the model's own, and malformed if the client rejected it
        return {
            **call,
            "input": tool_input if isinstance(tool_input, dict) else {},
            "cwd": self.cwd,
            "agent": self.agent,
        }

    def _request(self, hold: Json) -> str:
        from . import hook_message

        return hook_message.request(hold["refusal"], self.no_stop)

    def _note_turn(self, state: State) -> None:
        """A subagent may outlive the turn that it names, so only the main thread says which turn this is."""
        turn = _field(self.event, "prompt_id", str, required=False)
        if self.agent or turn is None or turn in state.turns:
            return
        if state.hold and state.turn is None and not state.hold["heard"]:
            state.hold["turn"] = turn  # the state was lost, so this turn may be older than the hold
        # A batch that the human broke off has had no PostToolBatch.
        state.open_calls = {key: call for key, call in state.open_calls.items() if call["agent"]}
        state.turns = [*state.turns[-_TURNS_KEPT:], turn]
        state.watch, state.unwritten = None, []

    def _lift_if_answered(self) -> None:
        with self.state as state:
            self._note_turn(state)
        hold, turn = state.hold, state.turn
        if not hold or (turn == hold["turn"] and not hold["heard"]):
            return
        patience = _WAIT_FOR_PROMPT if self.main_transcript.exists() else _WAIT_FOR_FILE
        origin = self.main_transcript.turn_origin(turn, patience) if turn else None
        if origin is None:  # no transcript: go by the prompt's text, or the human could never go on
            answered = hold["heard"]
        else:  # a prompt typed ahead, before the refusal, is no answer to it
            answered = turn != hold["turn"] and (origin == "human" or (origin == "unclear" and hold["heard"]))
        with self.state as state:
            if answered and state.hold and state.hold["refusal"] == hold["refusal"]:
                state.hold = None

    def _what_to_watch(self) -> str:
        if self.state.watch is None:
            watch = self.judge.what_to_watch()
            with self.state as state:
                state.watch = watch
            return watch
        return self.state.watch

    def _refusal_beside(self, call: Json) -> Json | None:
        """A refusal in a batch that has not ended: the client reports it only after the other calls have run."""
        watch = self._what_to_watch()
        earlier = self.transcript.calls_before(call["id"], self._patience(call, watch))
        with self.state as state:
            if not self.transcript.exists() and watch == refusals.UNANNOUNCED:
                state.unwritten = sorted({*state.unwritten, self.transcript.path})
        others = {**{other["id"]: {**call, **other} for other in earlier}, **state.open_calls}
        others.pop(call["id"], None)
        for other in others.values():
            if result := self.transcript.result(other["id"]):
                refusal = result["failed"] and self.judge.recognise(other, result["text"], self.transcript)
            else:
                refusal = watch != refusals.NO_RULES and not other.get("cleared") and self.judge.foresee(other)
            if refusal:
                return refusal
        if others:  # a subagent's every call would otherwise judge again the call that started it
            with self.state as state:
                for key in others.keys() & state.open_calls.keys():
                    state.open_calls[key]["cleared"] = True
        return None

    def _patience(self, call: Json, watch: str) -> float:
        never_written = self.transcript.path in self.state.unwritten and not self.transcript.exists()
        if watch == refusals.UNANNOUNCED and not never_written:
            return _WAIT_FOR_UNANNOUNCED
        if any(other["agent"] == self.agent and key != call["id"] for key, other in self.state.open_calls.items()):
            return _WAIT_IN_COMPANY
        return 0 if watch == refusals.NO_RULES else _WAIT_ALONE


def _field(source: object, key: str, kind: type, required: bool = True) -> Any:
    value = source.get(key) if isinstance(source, dict) else None
    if not isinstance(value, kind) and (required or value is not None):
        raise common.Error(f"the input's {key} is missing or of the wrong type")
    return value


def _reply(document: Json) -> int:
    _write(1, json.dumps(document))
    return common.OK


def _complain(message: str) -> None:
    _write(2, message)


def _write(descriptor: int, line: str) -> None:
    with open(descriptor, "w", encoding="utf-8", closefd=False) as stream:
        print(line, file=stream)
