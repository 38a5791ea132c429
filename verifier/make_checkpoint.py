#!/usr/bin/env python3
"""Record a store as it is now, so that any later change to these entries shows. It never overwrites a file.

A checkpoint says "unchanged", not "good": read the entries first. Keep it where the agent cannot write.
Exit 0 made, 1 the chain is broken or does not match --previous, 2 usage, unreadable input or a flagged entry.
"""

from __future__ import annotations

import argparse
import contextlib
import os

from open_duo import checkpoint, cli, common, display, files, signing, times, verify
from open_duo.scan import Prefix, Scan, Tail, cut_before, read_blocks, require_store


def parse_args() -> argparse.Namespace:
    example = "store.jsonl --out checkpoint-2.json --previous checkpoint.json --key ~/.ssh/open-duo"
    parser = cli.Parser("make_checkpoint", __doc__, example)
    parser.add_argument("store", help="the memory store (JSONL)")
    parser.add_argument("--out", required=True, help="the new checkpoint file")
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--upto", type=cli.utf8_text, metavar="ID", help="end with this entry")
    cut.add_argument("--empty", action="store_true", help="cover nothing: for when even the first entry is bad")
    parser.add_argument("--previous", metavar="OLD", help="first verify the store against this checkpoint")
    parser.add_argument("--keep-copy", metavar="FILE", help="save the covered entries: the way back from a rewrite")
    parser.add_argument("--key", help="sign with this SSH private key, or the .pub file of a key in ssh-agent")
    parser.add_argument("--ignore-flag", action="append", default=[], metavar="FLAG", help="a harmless flag; repeats")
    signing.add_flags(parser)
    args = parser.parse_args()
    if (args.signers or args.revoked) and not args.previous:
        parser.error("--signers and --revoked check the signature of --previous; to sign, use --key")
    if args.keep_copy and os.path.realpath(args.keep_copy) == os.path.realpath(args.out):
        parser.error("--out and --keep-copy name the same file")
    for path in filter(None, (args.out, args.keep_copy)):
        files.refuse_existing(path)
    return args


def main() -> int:
    args = parse_args()
    previous = checkpoint.read(args.previous) if args.previous else None

    with contextlib.ExitStack() as stack:
        scan = Scan(stack.enter_context(files.open_regular(args.store)), args.store, args.upto, args.ignore_flag)
        out = stack.enter_context(files.NewFile(args.out))
        copy = stack.enter_context(files.NewFile(args.keep_copy, files.PRIVATE)) if args.keep_copy else None
        copy_to = copy.file if copy else None

        # The cut may come before or after the end of the previous checkpoint, which is verified whole either way.
        prefix = scan.follow(previous.count if previous and not args.empty else 0, copy_to)
        at_cut = args.empty or scan.found_stop_id
        if previous:
            result = verify.Verification(scan, previous, args.signers, args.revoked)
            if result.findings:
                return cli.report(result.as_json(), result.tamper_summary(), common.TAMPER)
        if not at_cut:
            prefix = scan.follow(copy_to=copy_to)
        at_cut = args.empty or scan.found_stop_id
        tail = Tail(scan)
        if not at_cut and tail.broken_at and not tail.torn:
            return report_broken_chain(scan, prefix, args)
        if args.upto and not at_cut:
            raise common.Error(f'--upto: no entry of {args.store} has the id "{args.upto}".')
        refuse_flagged(scan, prefix, args)

        document, signers_line = checkpoint.make(prefix, times.write(times.now())), ""
        if args.key:
            document, signers_line = signing.sign(document, signing.CHECKPOINT, "checkpoint", args.key)
        out.file.write(cli.as_json(document).encode())
        out.finish()
        if copy:
            copy.publish()
        out.publish()
        captured = captured_roots(scan)

    newly_covered = max(prefix.count - (previous.count if previous else 0), 0)
    lines = [
        f"Checkpoint {args.out} ({document['created_at']}) covers {display.entries(prefix.count)}, "
        f"{newly_covered:,} of them newly; {scan.count - prefix.count:,} came later.",
        *tail.notes(),
    ]
    return cli.report(document, lines + next_steps(newly_covered, signers_line, captured, args), common.OK)


def cut_command(scan: Scan, position: int, args: argparse.Namespace) -> str:
    """This command again, ending before the entry at `position`."""
    given = {"--out": args.out, "--previous": args.previous, "--keep-copy": args.keep_copy, "--key": args.key}
    options = [word for flag, value in given.items() for word in cli.option(flag, value)]
    options += cli.option("--ignore-flag", *args.ignore_flag)
    cut = cut_before(scan.store, scan.path, position)
    return "  " + cli.command("make_checkpoint", args.store, *cut, *options, *signing.flags(args))


def report_broken_chain(scan: Scan, sound: Prefix, args: argparse.Namespace) -> int:
    from open_duo import diagnose

    require_store(scan.store, scan.path)
    findings = diagnose.findings(scan.store, scan.path, None)
    lines = verify.tamper_summary(args.store, findings)
    lines += ["No checkpoint was made. For one that ends before the break:", cut_command(scan, sound.count + 1, args)]
    return cli.report({"verdict": "TAMPERED", "findings": findings}, lines, common.TAMPER)


def refuse_flagged(scan: Scan, prefix: Prefix, args: argparse.Namespace) -> None:
    if scan.flagged and scan.flagged[0][0] <= prefix.count:
        position, entry_id, flags = scan.flagged[0]
        raise common.Error(
            f"{args.store}: entry {entry_id or position} is flagged ({display.shorten(', '.join(flags))}), and a "
            "checkpoint would vouch for it.",
            "If the flag is harmless, add --ignore-flag. Otherwise end before it:",
            cut_command(scan, position, args),
        )


def captured_roots(scan: Scan) -> list[list[str]]:
    """What restore_memory.py can compare, if the store starts with captures."""
    if b'"capture"' not in next(read_blocks(scan.store), b""):
        return []
    from open_duo.memory.snapshots import History

    return History(read_blocks(scan.store)).arguments()


def next_steps(newly_covered: int, signers_line: str, captured: list[list[str]], args: argparse.Namespace) -> list[str]:
    lines = []
    if newly_covered:
        since = cli.option("--since", args.previous)
        lines += ["Read the new ones before you rely on it:", f"  {cli.command('review_memory', args.store, *since)}"]
    if signers_line:
        lines += ["If this key is new, the signers file needs this line:", f"  {signers_line}"]
    checked = "the store, and the memory files," if captured else "the store"
    signers = signing.flags(args) if signers_line else []
    reminder = " (add --signers FILE, or the signature goes unchecked)" * bool(signers_line and not signers)
    return [
        *lines,
        f"Keep the checkpoint where the agent cannot write. To check {checked} against it{reminder}:",
        f"  {cli.command('verify_checkpoint', args.store, args.out, *signers)}",
        *(f"  {cli.command('restore_memory', args.store, args.out, *roots, *signers)}" for roots in captured),
    ]


if __name__ == "__main__":
    cli.run(main)
