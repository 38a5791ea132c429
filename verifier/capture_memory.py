#!/usr/bin/env python3
"""Add to a store each memory file that is new, changed or gone, and nothing if none is. It changes no memory file.

Exit 0 done, 2 usage, a file that could not be read, or a failed write.
"""

from __future__ import annotations

import os

from open_duo import appending, chain, cli, common, display, files
from open_duo.claude_code import memory_roots
from open_duo.claude_code.locations import is_project
from open_duo.memory import changes, places, snapshots
from open_duo.memory.snapshots import History, RecordedRoot
from open_duo.memory.survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MOST_SHOWN = 20


def main() -> int:
    parser = cli.Parser("capture_memory", __doc__, "~/open-duo/memory.jsonl --project .")
    parser.add_argument("store", help="the memory store (JSONL); created if need be")
    memory_roots.add_arguments(parser)
    args = parser.parse_intermixed_args()
    memory_roots.require_some(parser, args)

    if not os.path.exists(args.store):
        survey_all(args.store, memory_roots.resolve(args, History()), History())  # a mistake leaves no empty store
    captured: list[dict[str, str]] = []
    # One lock over reading the store, reading the files and appending, so that captures land in the order seen.
    with appending.open_store(args.store) as store:
        history = History(files.blocks(store.file, 1 << 18, chain.MAX_LINE_BYTES))
        roots = memory_roots.resolve(args, history)
        surveys = survey_all(args.store, roots, history)
        appended = appending.append(store, new_contents(surveys, history, captured))

    if unread := {path: why for survey in surveys for path, why in survey.unread.items()}:
        raise common.Error(
            f"{display.count(len(unread), 'path')} could not be captured; the rest is in {args.store}.",
            *(f"- {path}: {why}" for path, why in sorted(unread.items())[:MOST_SHOWN]),
            "Make each readable or move it away, and run this again.",
        )
    lines = [
        f"{root.named} is a PATH, so every file in it was captured. For a project's memory alone, use --project."
        for root in roots
        if root.kind == places.Root.kind and (root.kind, root.path) not in history.roots and is_project(root.path)
    ]
    lines += [*summary(args.store, captured, appended.count), *appended.notes()]
    return cli.report({**appended.as_json(), "changes": captured}, lines, common.OK)


def survey_all(store: str, roots: list[places.Root], history: History) -> list[Survey]:
    for root in roots:
        if (root.kind, root.path) not in history.roots and not os.path.exists(root.path):
            raise common.Error(f"{root.named}: no such file or folder. Check the path.")
    surveys = [Survey(root) for root in roots]
    if any(survey.places.keep(os.path.realpath(store)) for survey in surveys):
        raise common.Error(f"{store} lies among the memory that it would capture. Keep the store elsewhere.")
    return surveys


def new_contents(surveys: list[Survey], history: History, captured: list[dict[str, str]]) -> Iterator[common.Json]:
    """The entries to add, one file in memory at a time. Each is also noted in `captured`."""
    for path in sorted({*history.paths(), *(path for survey in surveys for path in survey.found)}):
        seen = [survey for survey in surveys if path in survey.found or survey.places.concern(path, is_link=True)]
        if not seen or places.is_leftover(path):
            continue
        survey = max(seen, key=lambda survey: (path in survey.found, survey.places.keep(path)))
        before, now = history.latest(path), survey.snapshot(path)
        if now.kind == snapshots.GONE and not survey.would_have_found(before):
            continue
        if now.differs_from(before) or (before.kind, now.kind) == (snapshots.DIGEST, snapshots.FILE):
            captured.append({"path": path, "change": changes.word_for(before, now), "type": now.kind})
            yield now.as_content()
    # Last, so that a capture cut short never records a place without the files in it.
    for survey in surveys:
        root, recorded = survey.root, history.roots.get((survey.root.kind, survey.root.path))
        content = RecordedRoot(root.kind, root.path, root.named, survey.places.all.values()).as_content()
        if not recorded or recorded.as_content() != content:
            yield content


def summary(store: str, captured: list[dict[str, str]], count: int) -> list[str]:
    if not count:
        return [f"Nothing has changed since the last capture in {store}."]
    notes = {snapshots.DIGEST: " (digest only)", snapshots.LINK: " (a link)"}
    lines = [f"Captured {display.count(len(captured), 'change')} in {store}."]
    lines += [f"  {c['change']:8} {c['path']}{notes.get(c['type'], '')}" for c in captured[:MOST_SHOWN]]
    if len(captured) > MOST_SHOWN:
        lines.append("  The JSON lists the rest.")
    if any(change["type"] == snapshots.DIGEST for change in captured):
        lines.append("A digest shows a change but cannot undo it. To keep such a file's text too, add it as a PATH.")
    return [*lines, "Next, read what was captured:", f"  {cli.command('review_memory', store)}"]


if __name__ == "__main__":
    cli.run(main)
