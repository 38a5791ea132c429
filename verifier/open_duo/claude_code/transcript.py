"""Look things up in the end of a conversation's transcript, which the client is still writing.

The format is the client's own affair, so whatever is not as observed counts as not there. A row reaches the disk about
0.1 s after it is made, and a message's calls only once the whole message has arrived from the model.
"""

from __future__ import annotations

import json
import os
import time

from .. import common, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..common import Json

_BATCH_BYTES = common.MIB  # how far back a batch is looked for: the cost must not grow with the conversation
_TURN_BYTES = 64 * common.MIB  # the same for a prompt, which may hold images; only under a hold
_POLL_SECONDS = 0.001


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path
        self._size, self._tail = -1, b""

    def of_subagent(self, agent: str) -> Transcript:
        return Transcript(os.path.join(self.path.removesuffix(".jsonl"), "subagents", f"agent-{agent}.jsonl"))

    def exists(self) -> bool:
        return os.path.isfile(self.path)

    def calls_before(self, call_id: str, patience: float) -> list[Json]:
        """The earlier calls of this call's batch. There are none to be had until the call itself is written."""
        row = self._wait_for(lambda: self._row_of(call_id, "tool_use", "id"), patience, _BATCH_BYTES)
        message = row["message"].get("id") if row else None
        if not isinstance(message, str):
            return []
        rows = [row for row in self._rows_naming(message) if _blocks(row) and row["message"].get("id") == message]
        calls = []
        for block in (block for row in reversed(rows) for block in _blocks(row) if block.get("type") == "tool_use"):
            if block.get("id") == call_id:
                break
            call = {"id": block.get("id"), "tool": block.get("name"), "input": block.get("input")}
            if [type(value) for value in call.values()] == [str, str, dict]:
                calls.append(call)
        return calls

    def result(self, call_id: str, patience: float = 0) -> Json | None:
        """What came of a call: its `text`, whether it `failed`, and the `source` of the deny rule that refused it."""
        row = self._wait_for(lambda: self._row_of(call_id, "tool_result", "tool_use_id"), patience, _BATCH_BYTES)
        if row is None:
            return None
        block = next(block for block in _blocks(row) if block.get("tool_use_id") == call_id)
        decision = row.get("permissionDecision")
        reason = str(decision.get("reasonCode")) if isinstance(decision, dict) else ""
        by_deny_rule = reason.startswith("rule:") and row.get("toolDenialKind") in (None, "permission-rule")
        return {
            "text": block.get("content"),
            "failed": block.get("is_error") is True,
            "source": reason.removeprefix("rule:") if by_deny_rule else None,
        }

    def turn_origin(self, prompt_id: str, patience: float) -> str | None:
        """Who began a turn, or None if that is not written.

        "human", "machine", or "unclear": a prompt typed ahead during the turn before, or a source not yet observed.
        """

        def opening_row() -> Json | None:
            rows = (row for row in self._rows_naming(prompt_id) if row.get("promptId") == prompt_id)
            return next((row for row in rows if "turnOrigin" in row or "promptSource" in row), None)

        row = self._wait_for(opening_row, patience, _TURN_BYTES)
        if row is None:
            return None
        source = row.get("promptSource")
        origin = row.get("turnOrigin", source)
        if source == "system" or origin in ("scheduled", "task_notification"):
            return "machine"
        return "human" if origin in ("human", "typed", "sdk") and source != "queued" else "unclear"

    def _wait_for(self, find: Callable[[], Json | None], patience: float, reach: int) -> Json | None:
        deadline = time.monotonic() + patience
        self._read(reach)
        row = find()
        while row is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            if self._read(reach):
                row = find()
        return row

    def _read(self, reach: int) -> bool:
        """Read the end of the file if it has changed, and say whether it had."""
        try:
            size = os.stat(self.path).st_size
            if size == self._size:
                return False
            with files.open_regular(self.path) as file:
                file.seek(max(size - reach, 0))
                self._size, self._tail = size, file.read(reach)
        except (OSError, common.Error):
            return False
        return True

    def _rows_naming(self, name: str) -> Iterator[Json]:
        """The rows that hold `name` as a whole JSON string, last first. No other row is parsed."""
        needle, end = json.dumps(name).encode(), len(self._tail)
        while (found := self._tail.rfind(needle, 0, end)) >= 0:
            start, line_end = self._tail.rfind(b"\n", 0, found) + 1, self._tail.find(b"\n", found)
            try:
                row = json.loads(self._tail[start : line_end if line_end >= 0 else None])
            except (ValueError, RecursionError):  # half written, or cut by the start of the tail
                row = None
            if isinstance(row, dict):
                yield row
            end = start

    def _row_of(self, call_id: str, kind: str, key: str) -> Json | None:
        for row in self._rows_naming(call_id):
            if any(block.get("type") == kind and block.get(key) == call_id for block in _blocks(row)):
                return row
        return None


def _blocks(row: Json) -> list[Json]:
    message = row.get("message") if row.get("type") in ("assistant", "user") else None
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
