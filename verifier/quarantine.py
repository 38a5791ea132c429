#!/usr/bin/env python3
"""Split a store at its checkpoint: the verified part, and every later line set aside. The store is never changed.

Writes clean_store.jsonl, quarantine.jsonl and clean_bundle.json. Exit 0 split, 1 tamper, 2 usage or unreadable input.
"""

from __future__ import annotations

import argparse
import os

from open_duo import chain, checkpoint, cli, common, display, files, quarantine_folder, signing, verify
from open_duo.scan import Scan, cut_before, read_lines, too_long


def parse_args() -> argparse.Namespace:
    parser = cli.Parser("quarantine", __doc__, "store.jsonl checkpoint.json --out-dir quarantined --ids e7,e8")
    parser.add_argument("store", help="the memory store (JSONL)")
    parser.add_argument("checkpoint", help="the last checkpoint that you trust")
    parser.add_argument("--out-dir", required=True, help="the folder for the three outputs")
    parser.add_argument("--ids", type=cli.comma_list, default=[], help="later entries known to be bad, such as e7,e8")
    parser.add_argument("--ignore-flag", action="append", default=[], metavar="FLAG", help="a harmless flag; repeats")
    parser.add_argument("--force", action="store_true", help="move existing outputs to a numbered folder first")
    signing.add_flags(parser)
    args = parser.parse_args()
    for name in (quarantine_folder.CLEAN_STORE, quarantine_folder.RECORDS):
        if os.path.realpath(args.store) == os.path.realpath(os.path.join(args.out_dir, name)):
            raise common.Error(f"{args.store} is itself an output in {args.out_dir}. Name another --out-dir.")
    return args


def main() -> int:
    args = parse_args()
    trusted = checkpoint.read(args.checkpoint)

    with files.open_regular(args.store) as store, quarantine_folder.Writer(args.out_dir, args.force) as out:
        # One pass: the agent may still be writing, and the bytes kept must be the bytes verified.
        scan = Scan(store, args.store, harmless_flags=args.ignore_flag)
        result = verify.Verification(scan, trusted, args.signers, args.revoked, copy_to=out.clean_store)
        if result.findings:
            return cli.report(result.as_json(), [*result.tamper_summary(), "Nothing was written."], common.TAMPER)
        reasons = set_aside_the_rest(scan, out, args)
        bundle = {
            "format": quarantine_folder.FORMAT,
            "checkpoint": trusted.document,
            "checkpoint_file": display.visible(os.path.abspath(args.checkpoint)),
            "clean_count": trusted.count,
            "quarantined_count": sum(reasons.values()),
            "reasons": reasons,
            "flagged_in_checkpoint": [entry_id for _, entry_id, _ in scan.flagged],
            "ignored_flags": sorted(map(display.visible, args.ignore_flag)),
            "sha256": out.sha256(result.prefix.sha256_as_is),
            "store": display.visible(os.path.abspath(args.store)),
            "store_sha256": scan.sha256_so_far(),
            **result.signed.as_json(),
        }
        out.publish(cli.as_json(bundle).encode())
    return cli.report(bundle, summary(bundle, result, out), common.OK)


def set_aside_the_rest(scan: Scan, out: quarantine_folder.Writer, args: argparse.Namespace) -> dict[str, int]:
    """Record each line after the checkpoint, and count the reasons."""
    reasons = dict.fromkeys(quarantine_folder.REASONS, 0)
    listed, unseen, head = set(args.ids), set(args.ids), scan.head
    try:
        for line, content in scan.rest():
            entry = chain.Entry(content)
            reason = quarantine_folder.reason_for(entry, listed, args.ignore_flag)
            about = {"position": scan.count, "line": scan.line, "id": entry.id, "chain_ok": entry.follows(head)}
            out.add({**about, "reason": reason, **chain.pack("raw", line)})
            reasons[reason] += 1
            unseen.discard(entry.id)
            head = entry.hash or head
    except chain.LineTooLong:
        raise too_long(args.store, scan.line) from None
    if unseen:
        raise not_a_later_entry(scan, unseen, args)
    return reasons


def not_a_later_entry(scan: Scan, ids: set[str], args: argparse.Namespace) -> common.Error:
    positions: dict[str | None, int] = {}
    for position, (_, line) in enumerate(read_lines(scan.store, scan.path), 1):
        if (entry_id := chain.Entry(line).id) in ids:
            positions.setdefault(entry_id, position)
    if unknown := sorted(ids.difference(positions)):
        return common.Error(f'--ids: no entry of {args.store} has the id "{unknown[0]}". Nothing was written.')
    first, earlier = min(positions, key=positions.__getitem__), files.unused_name("checkpoint-earlier.json")
    cut = [*cut_before(scan.store, scan.path, positions[first]), "--previous", args.checkpoint, *signing.flags(args)]
    ignored = cli.option("--ignore-flag", *args.ignore_flag)
    again = [args.store, earlier, "--out-dir", args.out_dir, "--ids", ",".join(args.ids), *["--force"] * args.force]
    return common.Error(
        f"--ids: {first} is inside {args.checkpoint}, so the clean store would keep it. Nothing was written.",
        "Make a checkpoint that ends before it, and split there:",
        f"  {cli.command('make_checkpoint', args.store, '--out', earlier, *cut, *ignored)}",
        f"  {cli.command('quarantine', *again, *ignored)}",
    )


def summary(bundle: common.Json, result: verify.Verification, out: quarantine_folder.Writer) -> list[str]:
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in bundle["reasons"].items() if number)
    lines = [
        f"SPLIT: {display.entries(bundle['clean_count'])} clean and {bundle['quarantined_count']:,} set aside"
        f"{f' ({reasons})' if reasons else ''}, in {out.folder}. The store is unchanged.",
        verify.coverage(result.checkpoint, result.signed.signer, bundle["quarantined_count"]),
    ]
    if flagged := bundle["flagged_in_checkpoint"]:
        lines.append(f"Warning: the clean store keeps {len(flagged):,} flagged, from {flagged[0]}. Name it in --ids.")
    if out.old_moved_to:
        lines.append(f"The old outputs are in {out.old_moved_to}.")
    return [*lines, "Next, read what was set aside, yourself:", f"  {cli.command('review_memory', out.folder)}"]


if __name__ == "__main__":
    cli.run(main)
