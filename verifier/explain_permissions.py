#!/usr/bin/env python3
"""Say what Claude Code would do with a tool call, and which rule in which file decides. It changes no settings.

With no right it checks the settings alone, for dead rules, void files and swallowed allows.
Exit 0 if every right runs (or the settings are sound), 3 if not, 2 usage or unreadable input.
"""

from __future__ import annotations

import os

from open_duo import cli, common
from open_duo.claude_code import (
    CLIENT_VERSION,
    dead_rules,
    decision,
    permissions,
    rules,
    settings,
    settings_schema,
    summary,
    swallowed_allows,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from open_duo.claude_code.rules import Rule

    Right = tuple[str, str]


def main() -> int:
    args = parse_args()
    rights = rights_to_judge(args)
    loaded = settings.load(args.project, args.managed_dir)

    dead, swallowed = dead_rules.find(loaded), swallowed_allows.find(loaded)
    decisions = {right: explain(right, loaded, args.mode, swallowed) for right in rights}

    document = {
        "client_version": CLIENT_VERSION,
        "mode": loaded.mode(args.mode),
        "project": loaded.project,
        "files": loaded.files,
        "rights": [
            {"action": action, "resource": resource, **verdict.as_json()}
            for (action, resource), verdict in decisions.items()
        ],
        "dead_rules": [{**rule.as_json(), "why": why, "fix": fix} for rule, why, fix in dead],
        "void_files": [{"file": file, "why": why, "fix": fix} for file, (why, fix) in loaded.void_files.items()],
        "swallowed_allows": [summary.swallowed_as_json(allow, by) for allow, by in swallowed.items()],
        "warnings": loaded.warnings,
        "not_seen": summary.NOT_SEEN,
    }
    if not (args.right or args.contract):
        sound = not (dead or swallowed or loaded.void_files)
        flags = cli.option("--project", args.project) if args.project != "." else []
        flags += cli.option("--mode", args.mode) + cli.option("--managed-dir", args.managed_dir)
        return cli.report(document, summary.of_settings(document, flags), common.OK if sound else common.BLOCKED)
    lines = summary.of_rights(document)
    if args.out_dir:
        lines += export(decisions, args)
    all_run = all(verdict.outcome == decision.RUNS for verdict in decisions.values())
    return cli.report(document, lines, common.OK if all_run else common.BLOCKED)


def parse_args() -> Namespace:
    parser = cli.Parser("explain_permissions", __doc__, "--right Bash 'git push origin main'")
    parser.add_argument(
        "--right",
        nargs=2,
        action="append",
        metavar=("TOOL", "TARGET"),
        help="a tool and its command, path, URL, agent or skill (for an MCP tool, its name again); repeatable",
    )
    parser.add_argument("--contract", help="judge the rights that this contract's open items need")
    parser.add_argument("--project", default=".", metavar="DIR", help="where Claude Code starts (default: here)")
    modes = settings_schema.MODES
    parser.add_argument("--mode", choices=modes, metavar="MODE", help=f"{', '.join(modes)} (default: the settings')")
    parser.add_argument("--managed-dir", metavar="DIR", help="the folder of managed settings (default: the system's)")
    parser.add_argument("--out-dir", metavar="OUT", help="write policy.json and grants.json for contract_diff here")
    args = parser.parse_args()
    if args.right and args.contract:
        parser.error("give --right or --contract, not both")
    if args.out_dir and not (args.right or args.contract):
        parser.error("--out-dir needs --contract or --right")
    for flag, folder in (("--project", args.project), ("--managed-dir", args.managed_dir)):
        if folder and not os.path.isdir(folder):
            raise common.Error(f"{folder}: found no folder; {flag} expects one.")
    if os.name != "posix":
        raise common.Error("this script models Claude Code's paths and shell on POSIX only. On Windows, use WSL.")
    return args


def rights_to_judge(args: Namespace) -> list[Right]:
    if args.contract:
        from open_duo import contract

        return sorted(contract.parse(common.read_json(args.contract), args.contract).needed)
    rights = [(tool, target) for tool, target in args.right or ()]
    for tool, target in rights:
        if not (tool.strip() and target.strip()):
            raise common.Error("--right has an empty value; expected a tool and a target, such as Bash 'git status'.")
        if args.out_dir and "*" in tool + target:
            raise common.Error(
                f"--right {tool} {target}: a policy cannot hold a *. Name one exact call with --out-dir."
            )
    return rights


def explain(
    right: Right, loaded: settings.Settings, mode: str | None, swallowed: dict[Rule, list[Rule]]
) -> decision.Decision:
    """The client's decision, with any allow rule that was meant for this call and that the deciding rule swallows."""
    tool, target = rules.current_name(right[0]), right[1]
    call = {rules.MAIN_INPUT[tool]: target} if tool in rules.MAIN_INPUT else {}
    verdict = permissions.judge(loaded, tool, call, loaded.project, mode)
    if verdict.outcome == decision.UNKNOWN:
        return verdict
    if verdict.outcome != decision.RUNS and loaded.untrusted:
        trusting = permissions.judge(
            loaded.with_rules(loaded.rules + loaded.untrusted), tool, call, loaded.project, mode
        )
        if trusting.outcome == decision.RUNS:
            why = "the allow rule that covers it does not count until the folder is trusted"
            return decision.Decision(verdict.outcome, why, fix="Start Claude Code there, and trust the folder.")
    meant = [
        allow
        for allow, by in swallowed.items()
        if any(rule in verdict.rules for rule in by) and permissions.concerns(allow, loaded, tool, call)
    ]
    if not meant:
        return verdict
    why = f"{verdict.why}, and it swallows the allow rule that was meant for this call"
    return decision.Decision(verdict.outcome, why, verdict.rules + meant, summary.SWALLOWED_FIX)


def export(decisions: dict[Right, decision.Decision], args: Namespace) -> list[str]:
    from open_duo.claude_code import policy_export

    kept_in = policy_export.write(decisions, args.out_dir)
    policy, grants = (os.path.join(args.out_dir, name) for name in ("policy.json", "grants.json"))
    lines = [f"Wrote {policy} and {grants}." + (f" The earlier ones are now in {kept_in}." if kept_in else "")]
    if args.contract:
        diff = cli.command("contract_diff", "--contract", args.contract, "--policy", policy, "--grants", grants)
        lines += ["Next:", f"  {diff}"]
    return lines


if __name__ == "__main__":
    cli.run(main)
