#!/usr/bin/env python3
"""Prove that a store is unchanged since a checkpoint. Appending is allowed; anything else is named, with its line.

Exit 0 VERIFIED, 1 TAMPERED, 2 usage or unreadable input.
"""

from __future__ import annotations

from open_duo import checkpoint, cli, common, files, signing
from open_duo.scan import Scan
from open_duo.verify import Verification


def main() -> int:
    parser = cli.Parser("verify_checkpoint", __doc__, "store.jsonl checkpoint.json")
    parser.add_argument("store", help="the memory store (JSONL)")
    parser.add_argument("checkpoint", help="its checkpoint, kept where the agent cannot write")
    signing.add_flags(parser)
    args = parser.parse_args()

    with files.open_regular(args.store) as store:
        result = Verification(Scan(store, args.store), checkpoint.read(args.checkpoint), args.signers, args.revoked)
        verdict = result.as_json()
    if result.findings:
        return cli.report(verdict, result.tamper_summary(), common.TAMPER)

    lines = [f"VERIFIED: {args.store} is unchanged up to the checkpoint.", result.coverage(), *result.tail().notes()]
    if result.appended():
        split = [args.store, args.checkpoint, "--out-dir", files.unused_name("quarantined"), *signing.flags(args)]
        lines += [
            "To read the later entries, or to set them aside:",
            f"  {cli.command('review_memory', args.store, '--since', args.checkpoint)}",
            f"  {cli.command('quarantine', *split)}",
        ]
    return cli.report(verdict, lines, common.OK)


if __name__ == "__main__":
    cli.run(main)
