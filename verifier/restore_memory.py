#!/usr/bin/env python3
"""Compare memory files with a checkpoint. With --apply, put them back byte for byte, keeping all that is replaced.

Exit 0 CLEAN or RESTORED, 1 DRIFTED or TAMPERED, 2 usage, unreadable input or a failed write.
"""

from __future__ import annotations

import argparse
import os

from open_duo import checkpoint, cli, common, display, files, signing
from open_duo.claude_code import memory_roots
from open_duo.memory import changes, places, putback, snapshots
from open_duo.memory.drift import Change, Scope
from open_duo.scan import Scan
from open_duo.verify import Verification

MOST_DIFF_ROWS = 60
CHANGED = "Changed since the checkpoint (+ is on disk now, - was there then):"
UNDOING = "Undoing these changes since the checkpoint (+ lines and added files go, - lines come back):"
NEW_CONVERSATION = "A running conversation still holds the old text, and so does --continue: start a new one."


def parse_args() -> argparse.Namespace:
    parser = cli.Parser("restore_memory", __doc__, "memory.jsonl checkpoint.json --project . --apply --out-dir kept")
    parser.add_argument("store", help="the memory store (JSONL)")
    parser.add_argument("checkpoint", help="the checkpoint to compare with, or go back to")
    memory_roots.add_arguments(parser)
    parser.add_argument("--only", action="append", default=[], metavar="PATH", help="just this file or folder; repeats")
    parser.add_argument("--apply", action="store_true", help="change the files; stop the agent first")
    parser.add_argument("--out-dir", metavar="OUT", help="where --apply keeps what it replaces or takes away")
    signing.add_flags(parser)
    args = parser.parse_intermixed_args()
    memory_roots.require_some(parser, args)
    if args.apply != bool(args.out_dir):
        parser.error("--apply and --out-dir go together")
    return args


def main() -> int:
    args = parse_args()
    history = snapshots.History()
    with files.open_regular(args.store) as store:
        # The history receives the verified bytes and no others, so a later entry is never restored.
        result = Verification(
            Scan(store, args.store), checkpoint.read(args.checkpoint), args.signers, args.revoked, history
        )
        if result.findings:
            return cli.report({**result.as_json(), "changes": []}, result.tamper_summary(), common.TAMPER)
        coverage, later = result.coverage(), result.appended()

    scopes = [Scope(root, history) for root in memory_roots.resolve(args, history)]
    if args.apply:
        refuse_own_files_among_memory(scopes, args)
    found = remaining = compare(scopes, args.only, check_only=True)
    if found:
        cli.say([UNDOING if args.apply else CHANGED])
    cli.say((row for change in found for row in describe(change)), prose=True)
    kept_in = None
    if args.apply and any(not change.obstacle for change in found):
        kept_in = apply(found, args.out_dir)
        remaining = compare(scopes, args.only)

    verdict = "DRIFTED" if remaining else "RESTORED" if found else "CLEAN"
    report = {
        "verdict": verdict,
        "changes": [change.as_json() for change in found],
        "remaining": [change.as_json() for change in remaining],
        "kept_in": kept_in,
        **result.signed.as_json(),
    }
    compared = "the files named by --only" if args.only else "the memory files"
    headline = {
        "CLEAN": f"{compared} are as the checkpoint has them.",
        "RESTORED": f"{compared} are again as the checkpoint has them.",
        "DRIFTED": f"{display.count(len(remaining), 'file differs', 'files differ')} from the checkpoint.",
    }
    lines = [f"{verdict}: {headline[verdict]}", coverage, *advice(remaining, args)]
    if kept_in:
        lines.append(f"All that was replaced or taken away is in {kept_in}.")
        if later and not remaining:
            lines.append("Record this in the store now, or a later reset could bring back what it undid:")
            lines.append(f"  {cli.command('capture_memory', args.store, *memory_roots.as_arguments(args))}")
        lines.append(NEW_CONVERSATION)
    return cli.report(report, lines, common.TAMPER if remaining else common.OK)


def refuse_own_files_among_memory(scopes: list[Scope], args: argparse.Namespace) -> None:
    own = {args.store: args.store, args.checkpoint: args.checkpoint, args.out_dir: f"{args.out_dir}/any.kept"}
    for name, path in own.items():
        if any(scope.writable.keep(os.path.realpath(path)) for scope in scopes):
            raise common.Error(f"{name} lies among the memory files, where a restore would move it. Keep it elsewhere.")


def compare(scopes: list[Scope], only: list[str], check_only: bool = False) -> list[Change]:
    surveys = [(scope, scope.survey()) for scope in scopes]
    wanted = list(map(places.real_name, only))
    for path, real in zip(only, wanted):
        if check_only and not any(scope.has_memory_at(real, survey) for scope, survey in surveys):
            raise common.Error(f"--only: {path} is no memory file and holds none, now or in the checkpoint.")
    wanted += [places.working_name(path, suffix) for path in wanted for suffix in (places.ASIDE, places.INCOMING)]
    found: dict[str, Change] = {}
    for change in (change for scope, survey in surveys for change in scope.compare(survey)):
        if not only or any(places.is_within(change.path, path) for path in wanted):
            if change.path not in found or not change.obstacle:  # one root may write where another only looks
                found[change.path] = change
    return [found[path] for path in sorted(found)]


def apply(found: list[Change], out_dir: str) -> str:
    keeper, faults = putback.Keeper(out_dir), []
    # Take away first: a planted link or file may stand where a folder belongs.
    for change in sorted(found, key=lambda change: change.then.kind != snapshots.GONE):
        try:
            if not change.obstacle:
                keeper.put_back(change.then)
        except NotADirectoryError:
            continue  # a link or file on the way, never written through; the final comparison reports it
        except OSError as error:
            faults.append(f"- {change.path}: {error.strerror}")
    if faults:
        raise common.Error(
            f"{display.count(len(faults), 'file')} could not be restored.",
            *faults,
            f"Nothing is lost: what was moved is in {keeper.folder} or still beside its old name.",
            "Put that right and run this again.",
        )
    return keeper.folder


def describe(change: Change) -> list[str]:
    shared = " (shared with other projects)" if change.shared else ""
    heading = f"{changes.word_for(change.then, change.now)}: {change.path}{shared}"
    if places.is_leftover(change.path):
        heading += " (named like what a restore leaves when it is cut short)"
    # The text of a file outside the kept places stays out of CI logs.
    rows = (
        [f"    cannot be restored: {change.obstacle}"] if change.obstacle else changes.describe(change.then, change.now)
    )
    if len(rows) > MOST_DIFF_ROWS:
        rows[MOST_DIFF_ROWS:] = [f"    and {len(rows) - MOST_DIFF_ROWS:,} more rows"]
    return [heading, *rows]


def advice(remaining: list[Change], args: argparse.Namespace) -> list[str]:
    if not remaining:
        return []
    roots = memory_roots.as_arguments(args)
    lines = [
        "If the changes are good, capture them, read them and make a new checkpoint:",
        f"  {cli.command('capture_memory', args.store, *roots)}",
    ]
    if args.apply:
        why = "a link or a file stands where one of its folders was, or it was written again"
        stuck = [f"- {change.path}: {change.obstacle or why}" for change in remaining]
        return ["Put these right by hand, or leave them out with --only:", *stuck, *lines]
    if all(change.obstacle for change in remaining):
        return lines
    only = cli.option("--only", *args.only)
    options = [
        *roots,
        *only,
        *signing.flags(args),
        "--apply",
        "--out-dir",
        os.path.join(os.path.dirname(args.store), "kept"),
    ]
    go_back = cli.command("restore_memory", args.store, args.checkpoint, *options)
    return [*lines, "To go back, keeping all that is replaced, stop the agent and run:", f"  {go_back}"]


if __name__ == "__main__":
    cli.run(main)
