"""What the hook remembers of a conversation between its runs, which overlap and may be killed.

One file a conversation: a line of JSON, then a line with its CRC-32. It is written in place, not renamed into place,
so that a write cut short by a kill or a full disk leaves a damaged file. Damage counts as a hold; an older file that
is still whole would have lost one.
"""

from __future__ import annotations

import binascii
import json
import os

from .. import common, files
from . import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..common import Json


class State:
    """`with State(session) as state:` is sole use of it. Changes are saved at the end of the block."""

    turns: list[str]  # the prompt ids of the main thread's last turns
    watch: str | None  # which kinds of deny rule the settings held when this turn began
    open_calls: dict[str, Json]  # by id: calls let through, whose batch has not ended
    unwritten: list[str]  # transcripts that were waited for in vain in this turn
    scheduled: list[str]  # prompts that the agent has scheduled for itself
    hold: Json | None

    def __init__(self, session: str) -> None:
        if not session.replace("-", "").replace("_", "").isalnum():
            raise common.Error("the input's session_id is not a name")
        self.path = os.path.join(locations.config_folder(), "open-duo", f"{session}.state")

    def __enter__(self) -> State:
        folder = os.path.dirname(self.path)
        os.makedirs(folder, 0o700, exist_ok=True)
        self._lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            files.lock(self._lock)
            self._load()
        except BaseException:
            os.close(self._lock)
            raise
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        try:
            if kind is None and (data := self._encoded()) != self._on_disk:
                self._save(data)
        finally:
            os.close(self._lock)

    @property
    def turn(self) -> str | None:
        return self.turns[-1] if self.turns else None

    def set_hold(self, refusal: Json) -> None:
        """`heard`: a prompt that may be a human's came since. `shown`: the main thread gave the message."""
        self.hold = {"refusal": refusal, "turn": self.turn, "heard": False, "shown": False}

    def foreseen_call(self) -> str | None:
        """The id of the call that the hold rests on, if the client has yet to report its refusal."""
        return self.hold["refusal"]["id"] if self.hold and "foreseen" in self.hold["refusal"] else None

    def remove(self) -> None:
        if os.path.lexists(self.path):
            os.unlink(self.path)
        self._on_disk = self._encoded()

    def _load(self) -> None:
        self.watch = self.hold = None
        self.turns, self.open_calls, self.unwritten, self.scheduled = [], {}, [], []
        try:
            with files.open_regular(self.path) as file:
                self._on_disk = file.read()
        except FileNotFoundError:
            self._on_disk = self._encoded()
            return
        body = self._on_disk.partition(b"\n")[0]
        if body and self._on_disk == _with_checksum(body):
            vars(self).update(json.loads(body))
        else:
            self.set_hold({"damaged": self.path})

    def _encoded(self) -> bytes:
        return _with_checksum(json.dumps({name: getattr(self, name) for name in State.__annotations__}).encode())

    def _save(self, data: bytes) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, files.PRIVATE)
        written = 0
        try:
            while written < len(data):
                written += os.write(descriptor, data[written:])
        except OSError as error:
            error.filename = self.path
            raise
        finally:
            os.ftruncate(descriptor, written if written == len(data) else 0)
            os.close(descriptor)


def _with_checksum(body: bytes) -> bytes:
    return b"%s\n%08x\n" % (body, binascii.crc32(body))
