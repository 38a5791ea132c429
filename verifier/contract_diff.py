#!/usr/bin/env python3
"""Say what blocks a task, and write the one request that would unblock it. It grants nothing.

Prints a ContractDiff. Exit 0 OK, 3 blocked, 2 usage or unreadable input.
"""

from __future__ import annotations

from open_duo import cli, common, contract, display, files, policy
from open_duo.request import Right, name_right, right_as_json

VERDICTS = {  # by (rights are missing, rules contradict)
    (False, False): "OK",
    (True, False): "BLOCKED_MISSING_RIGHTS",
    (False, True): "BLOCKED_POLICY_CONTRADICTION",
    (True, True): "BLOCKED_BOTH",
}
MOST_SHOWN = 10


def main() -> int:
    parser = cli.Parser("contract_diff", __doc__, "--contract contract.json --policy policy.json --grants grants.json")
    parser.add_argument("--contract", required=True, help="what the task must achieve, and the rights that needs")
    parser.add_argument("--policy", required=True, help="the allow and deny rules")
    parser.add_argument("--grants", required=True, help="the rights that the agent holds")
    args = parser.parse_args()

    task = contract.parse(common.read_json(args.contract), args.contract)
    rules = policy.Policy(common.read_json(args.policy), args.policy)
    grants, wildcard_grants = policy.parse_grants(common.read_json(args.grants), args.grants)

    diff = contract_diff(task, rules, grants, wildcard_grants)
    lines = summary(diff)
    if diff["request"] is None:
        return cli.report(diff, lines, common.OK)
    inputs = ["--contract", args.contract, "--policy", args.policy, "--grants", args.grants]
    return cli.report(diff, lines + next_steps(task.human_role, inputs), common.BLOCKED)


def next_steps(role: str, inputs: list[str]) -> list[str]:
    stop = f'Stop here. To put the request before "{role}",'
    if saved := cli.output_file():
        return [f"{stop} show the card:", f"  {cli.command('review_request', saved)}"]
    saved = files.unused_name("diff.json")
    save = f"{cli.command('contract_diff', *inputs)} > {saved}"
    return [f"{stop} save it and show the card:", f"  {save}", f"  {cli.command('review_request', saved)}"]


def contract_diff(
    task: contract.Contract, rules: policy.Policy, grants: set[Right], wildcard_grants: set[Right]
) -> common.Json:
    missing, contradictions, named_rules, blocked = [], [], {}, set()
    for right, deciding in rules.deciding_rules(sorted(task.needed)).items():
        allow, deny = policy.ids_by_effect(deciding)
        granted = right in grants
        if granted and not deny:
            continue
        blocked.add(right)
        named_rules.update({rule["id"]: rule for rule in deciding})
        about = {**right_as_json(right), "needed_for": task.needed[right]}
        if allow and deny:
            contradictions.append({**about, "priority": deciding[0]["priority"], "allow": allow, "deny": deny})
        if not (allow and granted):
            reason = "denied_by_policy" if deny and not allow else "not_granted"
            missing.append({**about, "reason": reason, "granted": granted, "rules": sorted(allow + deny)})

    return {
        "contract_id": task.contract_id,
        "verdict": VERDICTS[bool(missing), bool(contradictions)],
        "outcome_verified": task.evidenced,
        "gaps": task.gaps,
        "missing_rights": missing,
        "contradictions": contradictions,
        "rules": [named_rules[rule_id] for rule_id in sorted(named_rules)],
        "ignored_grants": [right_as_json(grant) for grant in sorted(wildcard_grants)],
        "warnings": rules.near_misses(grants, task.needed),
        "request": task.request_for(blocked).as_json() if blocked else None,
    }


def summary(diff: common.Json) -> list[str]:
    rights = diff["request"]["rights"] if diff["request"] else []
    gaps = display.count(len(diff["gaps"]), "open item")
    state = f"is blocked on {display.count(len(rights), 'right')}" if rights else f"has every right for its {gaps}"
    lines = [f"{diff['verdict']}: {diff['contract_id']} {state}."]
    rules_by_id = {rule["id"]: rule for rule in diff["rules"]}
    for right in rights[:MOST_SHOWN]:
        lines += explain((right["action"], right["resource"]), diff, rules_by_id)
    notes = [f"Warning: {warning}." for warning in diff["warnings"]] + [
        f"Ignored: the wildcard grant {name_right((grant['action'], grant['resource']))}. Only exact grants count."
        for grant in diff["ignored_grants"]
    ]
    lines += notes[:MOST_SHOWN]
    if max(len(rights), len(notes)) > MOST_SHOWN:
        lines.append("The JSON lists the rest.")
    return lines


def find(right: Right, items: list[common.Json]) -> common.Json:
    return next((item for item in items if (item["action"], item["resource"]) == right), {})


def explain(right: Right, diff: common.Json, rules_by_id: dict[str, common.Json]) -> list[str]:
    """One blocked right: what needs it, the rules that decide it, and what would unblock it."""
    missing, contradiction = find(right, diff["missing_rights"]), find(right, diff["contradictions"])
    rule_ids = missing["rules"] if missing else contradiction["allow"] + contradiction["deny"]
    rules = [rules_by_id[rule_id] for rule_id in sorted(rule_ids)]
    fixes = []
    if deny := ", ".join(policy.ids_by_effect(rules)[1]):
        why = "allow and deny tie" if contradiction else "a grant does not lift a deny"
        fixes.append(f"a change to {display.shorten(deny)} ({why})")
    if missing and not missing["granted"]:
        fixes.append("a grant of exactly this right")
    needed_for = display.shorten(", ".join((missing or contradiction)["needed_for"]))
    return [
        f"- {name_right(right)}, needed for {needed_for}",
        *(f"    {policy.describe(rule)}" for rule in rules[:MOST_SHOWN]),
        f"    To unblock: {', and '.join(fixes)}.",
    ]


if __name__ == "__main__":
    cli.run(main)
