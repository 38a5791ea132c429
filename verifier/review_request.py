#!/usr/bin/env python3
"""Show a request as a card that takes a minute to read. With --approve, write the mandate for it.

Approving is the human's step and needs a terminal. The terminal is friction; only the key is authentication.
Exit 0 shown or approved, 3 declined, 2 usage or unreadable input.
"""

from __future__ import annotations

import argparse
import os
import sys

from open_duo import card, cli, common, display, files, mandate, request, signing, times
from open_duo.fields import Fields


def parse_args() -> argparse.Namespace:
    example = 'diff.json --approve --out mandate.json --key ~/.ssh/open-duo --note "release 2.4"'
    parser = cli.Parser("review_request", __doc__, example)
    parser.add_argument("request", help="the request, or the ContractDiff that holds it")
    parser.add_argument("--approve", action="store_true", help="write a mandate whose time starts now")
    parser.add_argument("--out", help="the new mandate file")
    signature = parser.add_mutually_exclusive_group()
    signature.add_argument("--key", help="your SSH private key, or the .pub file of a key in ssh-agent")
    signature.add_argument("--unsigned", action="store_true", help="no signature: it will prove nothing")
    parser.add_argument("--note", type=cli.utf8_text, help="who approves, and why")
    parser.add_argument("--ttl", type=int, help="minutes, if fewer than the request asks for")
    args = parser.parse_args()
    needed = [
        args.out,
        args.key or args.unsigned,
        args.note and args.note.strip() and not mandate.is_placeholder(args.note),
    ]
    if args.approve and not all(needed):
        parser.error("--approve needs --out, a --note in your own words, and --key or --unsigned")
    if not args.approve and (any(needed) or args.ttl is not None):
        parser.error("--out, --key, --unsigned, --note and --ttl go with --approve")
    return args


def main() -> int:
    args = parse_args()
    document = common.read_json(args.request)
    asked = request.parse(document, args.request)
    refuse_unfit(asked, args.request)
    page = card.render(asked, Fields(document, args.request))
    if not args.approve:
        cli.write(page)
        options = ["--approve", "--out", files.unused_name("mandate.json")]
        approve = (
            f"{cli.command('review_request', args.request, *options)} --key ~/.ssh/open-duo --note '<your reason>'"
        )
        cli.say(["", "To approve, at your own terminal and with your own key:", f"  {approve}"])
        return common.OK

    ttl_minutes = asked.ttl_minutes if args.ttl is None else args.ttl
    if not 1 <= ttl_minutes <= asked.ttl_minutes:
        raise common.Error(f"--ttl: found {ttl_minutes}; expected 1 to {asked.ttl_minutes}, as the request asks.")
    role = asked.human_role
    # The role becomes a principal in a signers file, where these characters would name other roles too.
    if args.key and (set(role) & set('",?!') or display.visible(role) != role):
        raise common.Error(f'{args.request}: human_role: a signed role cannot hold hidden characters or any of " , ? !')
    if not os.isatty(0):
        raise common.Error("--approve needs a terminal: a person reads the card and answers. Nothing was written.")
    files.refuse_existing(args.out)
    for path in filter(None, (args.key, os.path.dirname(args.out))):
        os.stat(path)  # fail before the person has read and typed, not after

    cli.write(page)
    if not os.isatty(1):
        cli.say(page.splitlines())
    if not confirmed(asked, ttl_minutes):
        cli.say(["Declined. Nothing was written."])
        return common.BLOCKED

    approved = mandate.issue(asked, ttl_minutes, args.note, os.urandom(16).hex(), times.now())
    lines = [f"Approved until {approved['expires_at']}: {args.out}"]
    if args.key:
        approved, signers_line = signing.sign(approved, signing.MANDATE, asked.human_role, args.key)
        lines += ["If this key is new for this role, the signers file needs this line:", f"  {signers_line}"]
    else:
        lines.append("It is unsigned: it proves nothing about who approved, and cannot be redeemed.")
    files.write_new(args.out, cli.as_json(approved).encode())
    check = cli.command("check_mandate", "--request", args.request, "--mandate", args.out)
    cli.say([*lines, "Hand it to the job that acts. To check it first:", f"  {check}"])
    return common.OK


def refuse_unfit(asked: request.Request, file: str) -> None:
    """What check_mandate.py would reject anyway is not put before a person."""
    role = asked.human_role
    if not request.is_human_role(role):
        raise common.Error(f'{file}: human_role: found "{display.shorten(role)}"; expected {request.A_HUMAN_ROLE}.')
    if wildcard := next(filter(request.has_wildcard, asked.rights), None):
        raise common.Error(f"{file}: rights: found {request.name_right(wildcard)}; expected exact rights, without *.")


def confirmed(asked: request.Request, ttl_minutes: int) -> bool:
    answers = {answer for _, resource in asked.rights for answer in (resource, card.code_for(resource)) if answer}
    lifetime = display.count(ttl_minutes, "minute")
    cli.say(["", f"To approve for {lifetime}, type a resource or its code. Enter declines."])
    typed = os.fsdecode(sys.stdin.buffer.readline(4096)).strip()
    matches = typed in answers or typed in {f'"{answer}"' for answer in answers}  # the card shows it in quotes
    if typed and not matches:
        cli.say(["That is no resource or code on the card."])
    return matches


if __name__ == "__main__":
    cli.run(main)
