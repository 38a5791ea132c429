#!/usr/bin/env python3
"""Make "stop and wait" hold in Claude Code.

When the client refuses a call by a deny rule, this hook ends the turn, tells the human the rule and their choices,
and denies every tool call of that conversation until a human's next prompt. It answers deny or nothing, never allow.
Run it with --print-settings and paste the block into ~/.claude/settings.json.
"""

from __future__ import annotations

import os
import sys

from open_duo.claude_code import hook


def main() -> int:
    from open_duo import cli
    from open_duo.claude_code import hook_block

    parser = cli.Parser("claude_hook", __doc__, "--print-settings --no-stop 'Bash(npm *)'")
    parser.add_argument("--print-settings", action="store_true", help="print the block to paste, and change nothing")
    parser.add_argument("--store", help="also capture memory here when a conversation starts and when a turn ends")
    parser.add_argument(
        "--no-stop", action="append", default=[], metavar="RULE", help="a deny rule that only steers; may be repeated"
    )
    args = parser.parse_args()
    if args.print_settings:
        return cli.report(hook_block.block(args.no_stop, args.store), hook_block.advice(args.no_stop, args.store), 0)
    if args.store or sys.stdin.isatty():
        parser.error("Claude Code runs this script; add --print-settings to set that up")
    return hook.answer(args.no_stop)


if __name__ == "__main__":
    flags, rules = sys.argv[1::2], sys.argv[2::2]
    # As the client starts it. This runs twice for every tool call, so it is spared the import of argparse.
    if flags == ["--no-stop"] * len(rules) and not (sys.stdin and sys.stdin.isatty()):
        os._exit(hook.answer(rules))  # all is written, and the call would wait for the interpreter's tidying up

    from open_duo import cli

    cli.run(main)
