#!/usr/bin/env python3
"""Add entries to a store, creating it if need be. Safe beside other writers that use this script.

--stdin takes one JSON object a line: {"text", "source"?, "ts"?, "flags"?}. All of it is checked before any is added.
Exit 0 added, 2 usage, unreadable input or a failed write.
"""

from __future__ import annotations

import marshal

from open_duo import appending, chain, cli, common, display, times
from open_duo.fields import Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import IO


def main() -> int:
    parser = cli.Parser("append_entry", __doc__, 'store.jsonl --text "Deploys go to staging first." --source chat')
    parser.add_argument("store", help="the memory store (JSONL)")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--text", type=cli.utf8_text, help="the text of one entry")
    given.add_argument("--stdin", action="store_true", help="read entries from standard input")
    parser.add_argument("--source", type=cli.utf8_text, default="unspecified", help="where the text came from")
    parser.add_argument("--flag", type=cli.utf8_text, action="append", default=[], help="how it is tainted; repeats")
    args = parser.parse_args()

    contents: Iterable[common.Json]
    if args.stdin:
        contents = checked_first(from_stdin(args.source, args.flag))
    else:
        contents = [{"text": args.text, "source": args.source, "flags": args.flag}]
    with appending.open_store(args.store) as store:
        appended = appending.append(store, contents)

    result = appended.as_json()
    ids = " to ".join(dict.fromkeys(filter(None, (result["first_id"], result["last_id"]))))
    lines = [
        f"Added {display.entries(appended.count)} to {args.store}{f': {ids}' if ids else ''}.",
        *appended.notes(),
        "Before you make a checkpoint, read what it would cover:",
        f"  {cli.command('review_memory', args.store)}",
    ]
    return cli.report({**result, "head_hash": appended.head}, lines, common.OK)


def from_stdin(source: str, flags: list[str]) -> Iterator[common.Json]:
    progress = cli.Progress("Lines checked")
    with open(0, "rb", closefd=False) as stdin:
        for number, line in enumerate(iter(lambda: stdin.readline(chain.MAX_LINE_BYTES + 1), b""), 1):
            place = f"standard input, line {number}"
            if len(line) > chain.MAX_LINE_BYTES:
                raise common.Error(f"{place}: over the limit of 16 MiB a line. Nothing was added.")
            if not chain.is_blank(line := line.removeprefix(common.BOM)):
                progress.show(number)
                yield content_of(line, place, source, flags)


def content_of(line: bytes, place: str, source: str, flags: list[str]) -> common.Json:
    try:
        fields = Fields(chain.parse_line(line), place)
        common.canonical(fields.members)
    except ValueError:
        raise common.Error(f"{place}: {chain.why_not_json(line)}. Nothing was added.") from None
    fields.allow_only(("text", "source", "ts", "flags"))
    own_flags = fields.get("flags", list, [])
    if not all(isinstance(flag, str) for flag in own_flags):
        raise fields.error("flags", "a list of strings")
    content = {
        "text": fields.get("text", str),
        "source": fields.get("source", str, source),
        "flags": list(dict.fromkeys(own_flags + flags)),
    }
    if "ts" in fields.members:
        content["ts"] = times.write(times.read(fields, "ts"), "auto")
    return content


def checked_first(contents: Iterable[common.Json]) -> Iterator[common.Json]:
    """Take in the whole batch now, in flat memory, so that a bad line adds nothing and a slow pipe holds no lock."""
    import tempfile

    spool, count = tempfile.TemporaryFile(), 0
    for content in contents:
        data = marshal.dumps(content)
        spool.write(len(data).to_bytes(4, "big") + data)
        count += 1
    spool.seek(0)
    return replay(spool, count)


def replay(spool: IO[bytes], count: int) -> Iterator[common.Json]:
    progress = cli.Progress("Adding")
    with spool:
        for done in range(count):
            progress.show(done, count)
            yield marshal.loads(spool.read(int.from_bytes(spool.read(4), "big")))


if __name__ == "__main__":
    cli.run(main)
