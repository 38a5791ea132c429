#!/usr/bin/env python3
"""Read memory safely: a store, a quarantine folder or, with only --project, the files on disk. It changes nothing.

For a person, not the agent. Exit 0 shown, 1 --since or the folder does not verify, 2 usage or unreadable input.
"""

from __future__ import annotations

import argparse
import itertools
import os

from open_duo import chain, checkpoint, cli, common, display, files, quarantine_folder, scan
from open_duo.claude_code import memory_roots
from open_duo.claude_code.memory import Project
from open_duo.memory import pages, snapshots
from open_duo.memory.snapshots import History
from open_duo.memory.survey import Survey
from open_duo.verify import Verification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO


def main() -> int:
    parser = cli.Parser("review_memory", __doc__, 'memory.jsonl --grep "skip the review"')
    parser.add_argument("source", nargs="?", metavar="STORE|OUT", help="a store, or a folder that quarantine.py wrote")
    parser.add_argument("--since", metavar="CHECKPOINT", help="verify the store, and show only what came later")
    parser.add_argument("--grep", metavar="TEXT", help="find where this text came in, and say how to take it out")
    parser.add_argument("--project", metavar="DIR", help="the folder in which Claude Code starts")
    args = parser.parse_args()
    if not args.source and not args.project:
        parser.error("name a store, a quarantine folder, or --project DIR")
    if args.since and (not args.source or os.path.isdir(args.source)):
        parser.error("--since goes with a store")

    if not args.source:
        return review_files(args.project, args.grep)
    return review_folder(args.source, args.grep) if os.path.isdir(args.source) else review_store(args)


def show(rows: Iterable[str]) -> None:
    rows = iter(rows)
    while some := list(itertools.islice(rows, 1000)):
        cli.write("".join(display.visible(row, prose=True) + "\n" for row in some))


def review_files(folder: str, wanted: str | None) -> int:
    if not os.path.isdir(folder):
        raise common.Error(f"--project: {folder} is not a folder.")
    survey = Survey(Project(os.path.realpath(folder), folder))
    listing = pages.Listing(survey, wanted)
    show(listing.rows())
    if survey.unread:
        raise common.Error(
            "some memory could not be read:", *(f"- {path}: {why}" for path, why in survey.unread.items())
        )
    store = os.path.join(os.path.expanduser("~"), "open-duo", "memory.jsonl")
    cli.say(
        [
            f"Claude Code could load {display.count(len(survey.found), 'memory file')} in {folder}; "
            f"{listing.marked:,} with {'that text' if wanted else 'hidden characters'}.",
            "Nothing here judges what they say: read them, and edit what is wrong. To see later changes, capture them:",
            f"  {cli.command('capture_memory', store, '--project', folder)}",
        ]
    )
    return common.OK


def review_folder(path: str, wanted: str | None) -> int:
    with quarantine_folder.Reader(path) as folder:
        if folder.changed:
            cli.say(folder.tamper_summary())
            return common.TAMPER
        history = History(scan.read_blocks(folder.clean_store))
        first = last = None
        shown, listed_ids, has_snapshots = 0, [], False

        def rows() -> Iterator[str]:
            nonlocal first, last, shown, has_snapshots
            for record in folder.records():
                notes = [record.reason] + ["breaks the chain"] * (not record.chain_ok)
                item = pages.Item(record.line, record.raw, record.entry(), notes, history)
                if record.reason == quarantine_folder.UNVERIFIED:
                    first, last = first or record, record
                    has_snapshots |= item.before is not None
                elif record.reason == quarantine_folder.LISTED:
                    listed_ids.append(str(record.id))
                if not wanted or item.brings_in(wanted):
                    shown += 1
                    yield from item.rows()

        show(rows())
    ids = ["--ids", f"{own_id(first)}..{own_id(last)}", "--scrub"] if first and last else []
    where = ["--replace", folder.store_path] if os.path.isfile(folder.store_path) else ["--to", "new_store.jsonl"]
    lines = [f"Shown: {display.entries(shown)} from {path}."]
    if has_snapshots:  # each holds its whole file, so leaving an entry out would not keep its lines out
        again = [folder.store_path, folder.checkpoint_path, "--out-dir", path, "--force"]
        again += [*cli.option("--ignore-flag", *folder.ignored_flags), "--ids", ",".join([*listed_ids, "ITS_ID"])]
        lines += ["If another entry is bad, list it too, so that its lines are cut from later snapshots:"]
        lines += [f"  {cli.command('quarantine', *again)}", "If you trust every after_checkpoint_unverified entry:"]
    elif ids:
        lines += ["This brings back every sound after_checkpoint_unverified entry; narrow --ids to those you trust:"]
    else:
        lines += ["None can return. To go on without them:"]
    cli.say([*lines, f"  {cli.command('readmit_entries', path, *ids, *where)}"])
    return common.OK


def own_id(record: quarantine_folder.Record) -> str:
    """Another writer's id may hold a comma or "..": its end of a range is left open."""
    return record.id if record.id and chain.id_number(record.id) else ""


def review_store(args: argparse.Namespace) -> int:
    with files.open_regular(args.source) as store:
        covered, context = 0, []
        if args.since:
            result = Verification(scan.Scan(store, args.source), checkpoint.read(args.since), None, None)
            if result.findings:
                cli.say(result.tamper_summary())
                return common.TAMPER
            covered, context = result.checkpoint.count, [result.coverage()]
        else:
            scan.require_store(store, args.source)
        reading = Reading(store, args.source, args.grep, covered)
        show(reading.rows())
        advice = removal_advice(reading, args) if args.grep else checkpoint_advice(reading, args)
    cli.say([f"Shown: {display.entries(reading.shown)} from {args.source}.", *context, *advice])
    return common.OK


class Reading:
    """One pass over a store, noting the entries that hold `wanted` and the first that no checkpoint should cover."""

    def __init__(self, store: BinaryIO, path: str, wanted: str | None, covered: int) -> None:
        self.store, self.path, self.wanted, self.covered = store, path, wanted, covered
        self.history = History()
        self.hits: list[str | None] = []
        self.shown = self.first_bad = self.other_lines = 0
        self.ends_sound = True
        self.new_files: list[str] = []  # those that came whole with the text

    def rows(self) -> Iterator[str]:
        head = chain.GENESIS
        for position, (line, raw) in enumerate(scan.read_lines(self.store, self.path), 1):
            if position <= self.covered and not self.wanted:
                self.history.write(raw)
                if position == self.covered:
                    head = chain.Entry(raw).hash
                continue
            entry = chain.Entry(raw)
            notes = (
                []
                if entry.follows(head)
                else [f"malformed: {entry.malformed}" if entry.malformed else "breaks the chain"]
            )
            item = pages.Item(line, raw, entry, notes, self.history)
            head, self.ends_sound = entry.hash or head, entry.sound or chain.is_torn(raw)
            is_hit = bool(self.wanted and item.brings_in(self.wanted))
            if is_hit or position > self.covered and (notes or entry.flags):
                self.first_bad = self.first_bad or position
            if is_hit and self.wanted:
                self.hits.append(entry.id)
                self.new_files += [item.before.path] if item.before and item.before.kind == snapshots.GONE else []
                self.other_lines += sum(not pages.holds(added, self.wanted) for added in item.added_lines())
            if is_hit or not self.wanted:
                self.shown += 1
                yield from item.rows()


def checkpoint_advice(reading: Reading, args: argparse.Namespace) -> list[str]:
    if not reading.shown:
        return []
    # The cut keeps out whatever is appended after this reading.
    cut = scan.cut_before(reading.store, reading.path, reading.first_bad or reading.covered + reading.shown + 1)
    out = beside(args, "checkpoint.json")
    copy = files.unused_name(f"{out.removesuffix('.json')}-copy.jsonl")
    options = ["--out", out, "--keep-copy", copy, *cut, *cli.option("--previous", args.since)]
    extent = "all before the first flagged or broken entry" if reading.first_bad else "all of it"
    return [
        f"If you trust {extent}, make a checkpoint (add --key if you sign them):",
        f"  {cli.command('make_checkpoint', reading.path, *options)}",
    ]


def removal_advice(reading: Reading, args: argparse.Namespace) -> list[str]:
    store, before, out = reading.path, args.since, beside(args, "quarantined")
    # A capture cannot follow a broken last line; the quarantine takes that away.
    commands = [
        cli.command("capture_memory", store, *roots) for roots in reading.history.arguments() if reading.ends_sound
    ]
    surveys = map(Survey, memory_roots.all_in(reading.history))
    if commands and any(pages.uncaptured_lines_hold(args.grep, survey, reading.history) for survey in surveys):
        again = cli.command("review_memory", store, *cli.option("--since", before), *cli.option("--grep", args.grep))
        return ["The text is in a change that is not captured yet. Run:", *(f"  {line}" for line in (*commands, again))]
    if not reading.hits:
        return ["No entry holds that text."]
    if not before or reading.first_bad <= reading.covered:
        previous, before = cli.option("--previous", before), beside(args, "checkpoint-before.json")
        cut = scan.cut_before(reading.store, store, reading.first_bad)
        commands.append(cli.command("make_checkpoint", store, "--out", before, *cut, *previous))
    ids = ",".join(filter(None, reading.hits))
    commands.append(cli.command("quarantine", store, before, "--out-dir", out, *cli.option("--ids", ids)))
    commands.append(cli.command("review_memory", out))
    commands.append(cli.command("readmit_entries", out, "--ids", "..", "--scrub", "--replace", store))
    lines = [f"The text came in with {display.shorten(ids) or 'a line that has no id'}."]
    if reading.other_lines:
        others = display.count(reading.other_lines, "other line")
        lines.append(f"The {others} added with it will go too. They are shown above, to write again if they are good.")
        lines += [
            f"That is all that {path} held then. To keep it, skip the commands below: delete the text by hand, "
            "capture, and make a new checkpoint."
            for path in reading.new_files
        ]
    if not args.since:
        lines.append("The store was not verified. If you have a checkpoint, run this again with --since CHECKPOINT.")
    return [*lines, "To take it out and keep the rest, stop the agent and run:", *(f"  {line}" for line in commands)]


def beside(args: argparse.Namespace, name: str) -> str:
    return files.unused_name(os.path.join(os.path.dirname(args.since or args.source), name))


if __name__ == "__main__":
    cli.run(main)
