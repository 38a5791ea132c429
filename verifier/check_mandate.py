#!/usr/bin/env python3
"""Check a mandate against its request. It writes nothing and grants nothing.

Without --signers this is a consistency check only: anyone can write "signed_by_human": true.
Exit 0 ACCEPT, 3 REJECT, 2 usage or unreadable input.
"""

from __future__ import annotations

from open_duo import cli, common, files, mandate, nonces, request, signing, times


def main() -> int:
    parser = cli.Parser("check_mandate", __doc__, "--request diff.json --mandate mandate.json --used-nonces used.txt")
    parser.add_argument("--request", required=True, help="the request, or the ContractDiff that holds it")
    parser.add_argument("--mandate", required=True, help="the approver's answer")
    parser.add_argument("--used-nonces", help="the nonces already used or cancelled, one a line")
    parser.add_argument("--now", help="judge at this RFC 3339 time instead of the clock's")
    signing.add_flags(parser)
    args = parser.parse_args()

    try:
        now = times.parse(args.now) if args.now else times.now()
    except ValueError as expected:
        raise common.Error(f'--now: found "{args.now}"; expected {expected}.') from None
    asked = request.parse(common.read_json(args.request), args.request)
    given = mandate.Mandate(common.read_json(args.mandate), args.mandate)
    signed = given.check_signature(args.signers, args.revoked)
    used = False
    if args.used_nonces:
        nonces.require_file(args.used_nonces)
        with files.open_regular(args.used_nonces) as file:
            used = nonces.is_used(given.valid.get("nonce"), file, args.used_nonces)

    reasons = mandate.check(asked, given, now, used, signed)
    verdict = mandate.verdict(reasons, bool(args.used_nonces) and "nonce" in given.valid, signed)
    if reasons:
        advice = mandate.approve_anew(cli.command("review_request", args.request))
        return cli.report(verdict, mandate.rejection(reasons, advice), common.BLOCKED)
    return cli.report(verdict, acceptance(asked, given, signed, bool(args.used_nonces)), common.OK)


def acceptance(
    asked: request.Request, given: mandate.Mandate, signed: signing.Outcome, nonce_checked: bool
) -> list[str]:
    who = (
        f'Signed for "{asked.human_role}" by {signed.signer}.'
        if signed.signer
        else "Nobody was authenticated and nothing is authorized."
    )
    nonce = "is unused" if nonce_checked else "was not checked (no --used-nonces)"
    return [
        f"ACCEPT: consistent with {asked.request_id} until {times.write(given.valid['expires_at'])}. {who}",
        f"The nonce {nonce}, and this check does not spend it. The job that holds the credentials does that:",
        f"  {cli.command('redeem_mandate', '--help')}",
    ]


if __name__ == "__main__":
    cli.run(main)
