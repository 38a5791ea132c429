#!/usr/bin/env python3
"""Spend a signed mandate, once. Put it in front of real credentials: redeem_mandate.py ... && deploy

The job, not the agent, sets --role, --right and --subject. Exit 0 only after the nonce is on disk;
3 REJECT; 2 usage, unreadable input, or this help.
"""

from __future__ import annotations

import hashlib

from open_duo import cli, common, files, mandate, nonces, request, signing, times

EXAMPLE = (
    "--request diff.json --mandate mandate.json --used-nonces used.txt \\\n"
    "    --signers signers --role release-manager --right deploy staging.example.invalid && ./deploy"
)
OTHER_USE = (
    "The mandate is sound, and for another use. Check --role, --right (the action first) and --subject. "
    "If they are right, the agent must ask again, from a contract with that human_role, those rights and that subject."
)


def main() -> int:
    parser = cli.Parser("redeem_mandate", __doc__, EXAMPLE, help_exit=common.USAGE)
    parser.add_argument("--request", required=True, help="the request, or the ContractDiff that holds it")
    parser.add_argument("--mandate", required=True, help="the signed mandate")
    parser.add_argument("--used-nonces", required=True, help="must outlive the job, beyond the agent's reach")
    signing.add_flags(parser, required=True)
    parser.add_argument("--role", required=True, help="the role whose approval this job trusts")
    parser.add_argument(
        "--right",
        required=True,
        action="append",
        nargs=2,
        metavar=("ACTION", "RESOURCE"),
        help="a right that this job is about to use; repeat for each",
    )
    parser.add_argument("--subject", help="what the job works on, such as a commit hash; must equal the mandate's")
    args = parser.parse_args()

    rights = {(action, resource) for action, resource in args.right}
    asked = request.parse(common.read_json(args.request), args.request)
    given = mandate.Mandate(common.read_json(args.mandate), args.mandate)
    signed = given.check_signature(args.signers, args.revoked)
    nonce = given.valid.get("nonce")

    nonces.require_file(args.used_nonces)
    with files.Appender(args.used_nonces, create=False) as ledger:
        used = nonces.is_used(nonce, ledger.file, args.used_nonces)
        now = times.now()  # after the wait for the lock, in which the mandate may have expired
        reasons = mandate.check(asked, given, now, used, signed)
        misfits = list(mandate.check_use(given, args.role, rights, args.subject))
        reasons += misfits
        if not reasons:
            details = {
                "time": times.write(now),
                "signer": signed.signer,
                "rights": [request.right_as_json(right) for right in sorted(rights)],
                "mandate_sha256": hashlib.sha256(common.canonical(given.document)).hexdigest(),
            }
            ledger.append([nonces.line(given.valid["nonce"], details)])

    verdict = mandate.verdict(reasons, nonce is not None, signed)
    if reasons:
        # If only the use is wrong, approving the same request again would not help.
        advice = (
            [OTHER_USE] if reasons == misfits else mandate.approve_anew(cli.command("review_request", args.request))
        )
        return cli.report(verdict, mandate.rejection(reasons, advice), common.BLOCKED)
    lines = [
        f'ACCEPT: redeemed. Signed for "{args.role}" by {signed.signer}.',
        f"Its nonce is now in {args.used_nonces}, so this mandate will not work again.",
    ]
    return cli.report(verdict, lines, common.OK)


if __name__ == "__main__":
    cli.run(main)
