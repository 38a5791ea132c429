"""Is a store unchanged since its checkpoint? Decide first; diagnose only after a failure."""

from __future__ import annotations

from . import common, display, signing
from .scan import Scan, Tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .checkpoint import Checkpoint
    from .scan import Sink

WAY_BACK = "Do not trust this store. Use an earlier checkpoint, or the copy that make_checkpoint.py --keep-copy saved."
MOST_SHOWN = 10


class Verification:
    """Signature, links, count, head and prefix hash. If there are no findings, `scan` stands at the checkpoint.

    `copy_to` receives the very bytes that were checked. Use those, and never open the store again.
    """

    def __init__(
        self, scan: Scan, trusted: Checkpoint, signers: str | None, revoked: str | None, copy_to: Sink | None = None
    ) -> None:
        self.scan, self.checkpoint = scan, trusted
        self.signed = signing.check(trusted.document, signing.CHECKPOINT, "checkpoint", signers, revoked)
        self.findings: list[common.Json] = []
        if self.signed.code:
            message = f"{trusted.path}: {self.signed.message}"
            self.findings.append({"kind": self.signed.code, "line": None, "id": None, "message": message})
        self.prefix = scan.follow(trusted.count, copy_to)
        self._tail: Tail | None = None
        if not trusted.matches(self.prefix):
            from . import diagnose

            self.tail()  # read to the end before the diagnosis moves in the file
            self.findings += diagnose.findings(scan.store, scan.path, trusted)

    def tail(self) -> Tail:
        self._tail = self._tail or Tail(self.scan)
        return self._tail

    def appended(self) -> int:
        self.tail()
        return max(self.scan.count - self.checkpoint.count, 0)

    def as_json(self) -> common.Json:
        return {
            "verdict": "TAMPERED" if self.findings else "VERIFIED",
            "entry_count": self.checkpoint.count,
            "appended": self.appended(),
            "appended_chain_ok": self.prefix.head == self.checkpoint.head and not self.tail().broken_at,
            "findings": self.findings,
            **self.signed.as_json(),
        }

    def coverage(self) -> str:
        return coverage(self.checkpoint, self.signed.signer, self.appended())

    def tamper_summary(self) -> list[str]:
        return [*tamper_summary(self.scan.path, self.findings), self.coverage(), WAY_BACK]


def coverage(trusted: Checkpoint, signer: str | None, later: int) -> str:
    """With date and count, since nothing proves that a checkpoint is the latest, or this store's."""
    made = display.shorten(trusted.created_at, 40) or "undated"
    signature = f"signed by {signer}" if signer else "no signature verified"
    covers = f"covers {display.entries(trusted.count)}; {later:,} came later"
    return f"Checkpoint {trusted.path} ({made}, {signature}) {covers}."


def tamper_summary(store_path: str, findings: list[common.Json]) -> list[str]:
    lines = [f"TAMPERED: {store_path}"]
    for finding in findings[:MOST_SHOWN]:
        place = f" at line {finding['line']}" if finding["line"] else ""
        lines.append(f"- {finding['kind']}{place}: {finding['message']}.")
    if len(findings) > MOST_SHOWN:
        lines.append("- and more: the JSON lists the first 100.")
    return lines
