"""The checkpoint: a count, a head hash and the hash of a store's first bytes."""

from __future__ import annotations

from . import chain, common
from .fields import Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .scan import Prefix

FORMAT = 1


class Checkpoint:
    def __init__(self, document: object, path: str) -> None:
        fields = Fields.of_document(document, path, "a checkpoint", "entry_count")
        self.document, self.path = fields.members, path
        if fields.get("format", int, FORMAT) != FORMAT:
            raise fields.error("format", f"{FORMAT}; a later format needs a later open-duo")
        self.count: int = fields.get("entry_count", int)
        if self.count < 0:
            raise fields.error("entry_count", "0 or more")
        self.head, self.sha256 = _digest(fields, "head_hash"), _digest(fields, "prefix_sha256")
        self.created_at: str = fields.get("created_at", str, "")

    def matches(self, prefix: Prefix) -> bool:
        """The scan has checked every link; here are the other three."""
        return (prefix.count, prefix.head, prefix.sha256) == (self.count, self.head, self.sha256)


def _digest(fields: Fields, key: str) -> str:
    if not chain.is_digest(fields.get(key, str)):
        raise fields.error(key, "64 hexadecimal digits")
    return fields.text(key).lower()


def read(path: str) -> Checkpoint:
    try:
        return Checkpoint(common.read_json(path), path)
    except common.Error:
        with open(path, "rb", opener=common.open_without_waiting) as file:
            if b'"prev_hash"' in file.readline(chain.MAX_LINE_BYTES):
                raise common.Error(
                    f"{path}: this looks like a store; expected a checkpoint. Are the arguments swapped?"
                ) from None
        raise


def make(prefix: Prefix, created_at: str) -> common.Json:
    return {
        "format": FORMAT,
        "created_at": created_at,
        "entry_count": prefix.count,
        "head_hash": prefix.head,
        "prefix_sha256": prefix.sha256,
    }
