import json
import random
import sys
import unittest

from samples import DEPLOY, a_contract, a_rule
from support import ScriptTest


def naive(contract, rules, grants):
    """The table in docs/deadlock.md, with no index."""
    missing, contradictions = {}, set()
    for item in contract["required"]:
        for right in item["required_rights"] if not item["evidenced"] else []:
            matching = [rule for rule in rules if all(rule[key] in (right[key], "*") for key in right)]
            top = max((rule["priority"] for rule in matching), default=None)
            effects = {rule["effect"] for rule in matching if rule["priority"] == top}
            key = (right["action"], right["resource"])
            if effects == {"deny"}:
                missing[key] = "denied_by_policy"
            elif right not in grants:
                missing[key] = "not_granted"
            if len(effects) == 2:
                contradictions.add(key)
    return missing, contradictions


class ContractDiffTest(ScriptTest):
    def diff(self, rules=(), grants=(), contract=None):
        self.write("contract.json", contract or a_contract())
        self.write("policy.json", {"rules": list(rules)})
        self.write("grants.json", {"rights": list(grants)})
        return self.again()

    def again(self, contract="contract.json", policy="policy.json", grants="grants.json"):
        return self.run_script("contract_diff", "--contract", contract, "--policy", policy, "--grants", grants)

    @unittest.skipUnless(sys.platform == "linux", "other systems do not name the file behind standard output")
    def test_a_diff_that_is_being_saved_is_not_asked_for_again(self):
        self.diff()
        inputs = [f"--{name}={name}.json" for name in ("contract", "policy", "grants")]
        with open(self.folder / "saved.json", "wb") as saved:
            result = self.run_script("contract_diff", *inputs, stdout=saved, expect=3)
        self.assertEqual(result.printed_command("review_request"), [saved.name])

    def test_each_cell_of_the_table(self):
        allow, deny = a_rule("a", "allow"), a_rule("d", "deny")
        for rules, grants, verdict, reasons in (
            ([], [DEPLOY], "OK", []),
            ([allow], [DEPLOY], "OK", []),
            ([], [], "BLOCKED_MISSING_RIGHTS", ["not_granted"]),
            ([allow], [], "BLOCKED_MISSING_RIGHTS", ["not_granted"]),
            ([deny], [DEPLOY], "BLOCKED_MISSING_RIGHTS", ["denied_by_policy"]),
            ([deny], [], "BLOCKED_MISSING_RIGHTS", ["denied_by_policy"]),
            ([allow, deny], [DEPLOY], "BLOCKED_POLICY_CONTRADICTION", []),
            ([allow, deny], [], "BLOCKED_BOTH", ["not_granted"]),
        ):
            with self.subTest(rules=len(rules), grants=grants, verdict=verdict):
                result = self.diff(rules, grants)
                self.assertEqual((result.exit_code, result.json["verdict"]), (0 if verdict == "OK" else 3, verdict))
                self.assertEqual([right["reason"] for right in result.json["missing_rights"]], reasons)
                self.assertEqual(result.json["request"] is None, verdict == "OK")

    def test_the_whole_document(self):
        rules = [a_rule("d", "DENY", 5, resource="*"), a_rule("a", "Allow", 5), a_rule("low", "deny", 4)]
        result = self.diff(rules, [{"action": "deploy", "resource": "*"}], a_contract(subject="abc123"))
        about = {**DEPLOY, "needed_for": ["ship"]}
        terms = {"contract_id": "c1", "human_role": "release-manager", "ttl_minutes": 15, "subject": "abc123"}
        expected = {
            "contract_id": "c1",
            "verdict": "BLOCKED_BOTH",
            "outcome_verified": [],
            "gaps": ["ship"],
            "missing_rights": [{**about, "reason": "not_granted", "granted": False, "rules": ["a", "d"]}],
            "contradictions": [{**about, "priority": 5, "allow": ["a"], "deny": ["d"]}],
            "rules": [rules[1], rules[0]],
            "ignored_grants": [{"action": "deploy", "resource": "*"}],
            "warnings": [],
            "request": {**terms, "rights": [DEPLOY], "request_id": result.json["request"]["request_id"]},
        }
        self.assertEqual(result.stdout, json.dumps(expected, sort_keys=True, indent=2) + "\n")

    def test_the_request_id_changes_with_each_term(self):
        changes = [{}, {"subject": "a"}, {"human_role": "ops"}, {"contract_id": "c2"}, {"requested_ttl_minutes": 5}]
        contracts = [*(a_contract(**change) for change in changes), a_contract({**DEPLOY, "action": "read"})]
        self.assertEqual(len({self.diff(contract=c).json["request"]["request_id"] for c in contracts}), 6)

    def test_evidenced_work_needs_no_right(self):
        contract = a_contract()
        contract["required"][0]["evidenced"] = True
        result = self.diff([a_rule("d", "deny")], contract=contract)
        self.assertEqual((result.exit_code, result.json["outcome_verified"], result.json["gaps"]), (0, ["ship"], []))

    def test_the_summary_names_rule_source_and_way_out(self):
        result = self.diff([a_rule("freeze", "deny")], [DEPLOY])
        for words in ("staging.example.invalid", "freeze in doc.md", "a grant does not lift a deny", "review_request"):
            self.assertIn(words, result.stderr)

    def test_agent_text_cannot_start_a_line_or_hide(self):
        result = self.diff(contract=a_contract({"action": "x\nOK: all fine", "resource": "a\u202eb\x1b[2J\U000e0041"}))
        self.assertIn('"x<U+000A>OK: all fine" on "a<U+202E>b<U+001B>[2J<U+E0041>"', result.stderr)
        self.assertTrue(result.stdout.isascii())
        self.assertEqual(result.json["request"]["rights"][0]["resource"], "a\u202eb\x1b[2J\U000e0041")

    def test_a_near_miss_is_a_warning_and_no_match(self):
        right = {"action": "read", "resource": "café/docs"}
        for resource in ("Café/docs", " café/docs", "café/docs/", "cafe\u0301/docs"):
            with self.subTest(resource):
                near = {**right, "resource": resource}
                result = self.diff([a_rule("d", "deny", **near)], [near], a_contract(right))
                self.assertEqual(result.json["missing_rights"][0]["reason"], "not_granted")
                self.assertEqual(len(result.json["warnings"]), 2)

    def test_a_near_miss_beside_a_wildcard_is_a_warning(self):
        rules = [
            a_rule("1", "deny", action="Deploy", resource="*"),
            a_rule("2", "deny", action="*", resource="STAGING.example.invalid"),
        ]
        self.assertEqual(len(self.diff(rules, [DEPLOY]).json["warnings"]), 2)

    def test_bad_contracts_are_refused_at_their_place(self):
        item = a_contract()["required"][0]
        roles = ["", " ", "*", "ops-*", "agent", "AI", "Claude Code", "the assistant", "bot", "self", "System"]
        for contract, place in (
            (a_contract({**DEPLOY, "resource": "repo/*"}), "required[0].required_rights[0].resource"),
            (a_contract({**DEPLOY, "action": "*"}), "required[0].required_rights[0].action"),
            (a_contract(required=[item, item]), "required[1].id"),
            (a_contract(required=[{**item, "evidenced": "false"}]), "required[0].evidenced"),
            (a_contract(required=[{"id": "x"}]), "required[0].required_rights: missing"),
            *((a_contract(requested_ttl_minutes=ttl), "requested_ttl_minutes") for ttl in (0, 10081, True, 1.5)),
            *((a_contract(human_role=role), "human_role") for role in roles),
        ):
            with self.subTest(contract):
                self.assert_refused(self.diff(contract=contract), f"contract.json: {place}")

    def test_a_role_that_only_contains_an_agent_word_is_human(self):
        self.assertEqual(self.diff(contract=a_contract(human_role="system administrator")).exit_code, 3)

    def test_bad_rules_are_refused_at_their_place(self):
        for change, place in (
            ({"resource": "repo/*"}, "resource"),
            ({"action": ""}, "action"),
            ({"id": "a"}, "id"),
            ({"priority": True}, "priority"),
            ({"priority": "1"}, "priority"),
            ({"effect": "ask"}, "effect"),
            ({"text": 5}, "text"),
            ({"when": "weekdays"}, "when: unknown key"),
        ):
            with self.subTest(change):
                self.assert_refused(
                    self.diff([a_rule("a", "allow"), {**a_rule("b", "deny"), **change}]), f"rules[1].{place}"
                )

    def test_a_grant_with_a_condition_is_refused(self):
        self.assert_refused(self.diff(grants=[{**DEPLOY, "until": "May"}]), "grants.json: rights[0].until")

    def test_a_request_is_not_taken_for_grants(self):
        self.write("request.json", self.diff().json["request"])
        self.assert_refused(self.again(grants="request.json"), "neither grants")

    def test_swapped_arguments_are_named(self):
        self.diff()
        self.assert_refused(self.again("policy.json", "contract.json"), "looks like a policy", "swapped")

    def test_random_policies_agree_with_the_naive_reference_in_any_order(self):
        for seed in range(12):
            rng = random.Random(seed)
            rights = [{"action": action, "resource": resource} for action in "abcde" for resource in "uvwxyzXYZ"]
            items = [
                {"id": f"i{n}", "evidenced": rng.random() < 0.2, "required_rights": rng.sample(rights, 5)}
                for n in range(9)
            ]
            rules = [
                a_rule(
                    f"r{n}",
                    rng.choice(["allow", "deny"]),
                    rng.randint(-1, 2),
                    action=rng.choice("abcde*"),
                    resource=rng.choice("uvwxyz*"),
                )
                for n in range(rng.randint(0, 60))
            ]
            contract, grants = a_contract(required=items), rng.sample(rights, 30)
            result = self.diff(rules, grants, contract)
            missing, contradictions = naive(contract, rules, grants)
            with self.subTest(seed):
                diff = result.json
                self.assertEqual({(r["action"], r["resource"]): r["reason"] for r in diff["missing_rights"]}, missing)
                self.assertEqual({(r["action"], r["resource"]) for r in diff["contradictions"]}, contradictions)
                asked = [(r["action"], r["resource"]) for r in diff["request"]["rights"]]
                self.assertEqual(asked, sorted({*missing, *contradictions}))
                shuffled = self.diff(rng.sample(rules, len(rules)), rng.sample(grants, len(grants)), contract)
                self.assertEqual((shuffled.stdout, shuffled.stderr), (result.stdout, result.stderr))
