#!/usr/bin/env python3
"""Build a store from a quarantine folder: the clean store, the entries that you choose, and a record of the reset.

Flagged, listed and malformed entries never return. The new store still verifies against the old checkpoint.
Exit 0 written, 1 the folder was changed, 2 usage, unreadable input or a failed write.
"""

from __future__ import annotations

import argparse
import contextlib
import os

from open_duo import appending, cli, common, display, files, quarantine_folder, readmission, scan
from open_duo.memory import snapshots
from open_duo.verify import Verification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def parse_args() -> argparse.Namespace:
    parser = cli.Parser("readmit_entries", __doc__, "quarantined --ids e9,e12..e40 --scrub --replace store.jsonl")
    parser.add_argument("out", metavar="OUT", help="the folder that quarantine.py wrote")
    parser.add_argument("--ids", type=cli.comma_list, default=[], help="entries that you have read: e9,e12..e40,e45..")
    parser.add_argument("--scrub", action="store_true", help="cut from later snapshots the lines that a bad one added")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--to", metavar="NEW_STORE", help="write a new store")
    where.add_argument("--replace", metavar="STORE", help="swap the live store; the old one is kept in OUT")
    return parser.parse_args()


def main() -> int:
    args = parse_args()
    store_path = args.to or args.replace
    if args.to:
        files.refuse_existing(args.to)

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(quarantine_folder.Reader(args.out))
        if folder.changed:
            return cli.report(
                {"verdict": "TAMPERED", "changed": folder.changed}, folder.tamper_summary(), common.TAMPER
            )
        choice = readmission.Choice(args.ids, folder.records())
        new = stack.enter_context(files.NewFile(args.to or os.path.realpath(args.replace), files.PRIVATE))
        clean = Verification(scan.Scan(folder.clean_store, folder.clean_path), folder.checkpoint, None, None, new.file)
        if clean.findings:
            return cli.report(clean.as_json(), clean.tamper_summary(), common.TAMPER)
        clean.tail()

        highest = max(choice.highest_number, appending.highest_id_number(folder.clean_store))
        added = appending.Appended(clean.prefix.head, highest, None)
        scrubber = readmission.Scrubber(snapshots.History(scan.read_blocks(folder.clean_store)))
        new.file.write(b"\n" * (clean.prefix.sha256 != clean.prefix.sha256_as_is))
        reset = {"store_sha256": folder.store_sha256, "readmitted": 0, "left_out": 0, "scrubbed": 0}
        new.file.writelines(added.sealed(returning(folder, choice, scrubber, args.scrub, reset)))
        new.finish()
        old_store = swap(new, folder, args.replace) if args.replace else None
        if args.to:
            new.publish()

    report = {**reset, "store": store_path, "reset_id": f"e{added.number}", "old_store": old_store}
    del report["store_sha256"]
    cli.say(scrubber.rows(), prose=True)
    return cli.report(report, summary(report, folder), common.OK)


def returning(
    folder: quarantine_folder.Reader,
    choice: readmission.Choice,
    scrubber: readmission.Scrubber,
    may_scrub: bool,
    reset: common.Json,
) -> Iterator[common.Json]:
    """The chosen entries, counted in `reset`, and then the entry that records it."""
    for record in folder.records():
        entry = record.entry()
        is_chosen = choice.includes(record, entry)
        content = {**entry.fields, "was_id": entry.id, "was_hash": entry.hash}
        snapshot = snapshots.from_fields(entry.fields)
        if isinstance(snapshot, snapshots.Snapshot):
            scrubber.see(snapshot, record.reason != quarantine_folder.UNVERIFIED, is_chosen)
            if is_chosen and (scrubbed := scrubber.scrubbed(snapshot)):
                if not may_scrub:
                    raise common.Error(
                        f"{entry.id} still holds lines that a flagged or listed entry added.",
                        *scrubber.rows(),
                        "Add --scrub to bring it back without them. Nothing was written.",
                    )
                content.pop("text_base64", None)
                content.update(scrubbed.as_content(), scrubbed=True)
                reset["scrubbed"] += 1
        reset["readmitted" if is_chosen else "left_out"] += 1
        if is_chosen:
            yield content
    text = f"Memory was reset to a checkpoint. Readmitted: {reset['readmitted']}. Left out: {reset['left_out']}."
    yield {"text": text, "source": "reset", "reset": reset}


def swap(new: files.NewFile, folder: quarantine_folder.Reader, path: str) -> str:
    """Under the store's lock: keep the old store in the folder, then give its name to the new one."""
    kept_path = files.unused_name(os.path.join(folder.folder, "replaced_store.jsonl"))
    with files.Appender(path, create=False) as store, files.NewFile(kept_path, files.PRIVATE) as kept:
        if os.path.samefile(path, folder.clean_path):
            raise common.Error(f"--replace: {path} is the folder's own clean store; expected the live store.")
        unchanged = files.sha256_of(store.file, copy_to=kept.file) == folder.store_sha256
        kept.finish()
        if not unchanged or store.size() != store.file.tell():  # the second, for a writer that takes no lock
            if folder.store_sha256.encode() in appending.last_line(store, store.size())[1]:
                raise common.Error(f"{path} has been replaced from {folder.folder} already. Next, make a checkpoint.")
            raise common.Error(
                f"{path} has changed since it was quarantined, and replacing it would lose the newer entries.",
                "Stop the agent, and run quarantine.py again with --force.",
            )
        kept.publish()
        new.publish(replace=True)
    return kept_path


def summary(report: common.Json, folder: quarantine_folder.Reader) -> list[str]:
    store = report["store"]
    new_checkpoint = files.unused_name(os.path.join(os.path.dirname(folder.checkpoint_path), "checkpoint-reset.json"))
    # --upto, since a capture of the unrestored files may follow before the checkpoint is made.
    options = ["--out", new_checkpoint, "--upto", report["reset_id"]]
    options += ["--previous", folder.checkpoint_path] * os.path.isfile(folder.checkpoint_path)
    options += cli.option("--ignore-flag", *folder.ignored_flags)
    lines = [
        f"Wrote {store}: {display.entries(folder.checkpoint.count)} clean, {report['readmitted']:,} readmitted "
        f"({report['scrubbed']:,} scrubbed), {report['left_out']:,} left in {folder.folder}.",
        *([f"The old store is kept as {report['old_store']}."] if report["old_store"] else []),
        "A checkpoint that covered more than the clean entries fits only the old store now, in CI too.",
        "Next, make a new one (add --key if you sign them):",
        f"  {cli.command('make_checkpoint', store, *options)}",
    ]
    with files.open_regular(store) as file:
        captured = snapshots.History(scan.read_blocks(file)).arguments()
    apply = ["--apply", "--out-dir", folder.folder]
    restores = [f"  {cli.command('restore_memory', store, new_checkpoint, *roots, *apply)}" for roots in captured]
    return lines + ["Then put the memory files back:"] * bool(restores) + restores


if __name__ == "__main__":
    cli.run(main)
