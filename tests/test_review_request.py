import json
import re
import unicodedata

from samples import DEPLOY, a_request, a_rule, at_terminal
from support import ScriptTest

APPROVE = ["r.json", "--approve", "--out", "m.json", "--unsigned", "--note", "For the release"]


class ReviewRequestTest(ScriptTest):
    def card(self, document):
        self.write("r.json", document)
        return self.run_script("review_request", "r.json", expect=0).stdout

    def approve(self, typed, *options):
        command = self.command("review_request", *APPROVE, *options)
        return at_terminal(command, [("type a resource", typed)], self.folder, self.env)

    def test_the_card_takes_a_minute(self):
        card = self.card({"request": a_request(), "outcome_verified": ["tests"], "rules": [a_rule("r1", "allow")]})
        self.assertLess(len(card.split()), 150)
        self.assertNotIn("!!", card)
        before, claims = card.split("The agent claims")
        self.assertIn(DEPLOY["resource"], before)
        self.assertIn("tests", claims)

    def test_risks_stand_out(self):
        for document, alert in (
            (a_request(ttl_minutes=600), "!! LONG LIFETIME"),
            ({"request": a_request(), "contradictions": [DEPLOY]}, "!! CONTRADICTION"),
            ({"request": a_request(), "missing_rights": [{"reason": "denied_by_policy"}]}, "!! DENIED BY POLICY"),
            (a_request(rights=[{**DEPLOY, "resource": "st\u0430ging"}]), "!! UNUSUAL CHARACTERS"),
        ):
            self.assertIn(f"\n{alert}", self.card(document))

    def test_agent_text_stays_behind_the_bar_and_within_80_columns(self):
        text = "a\n!! SAFE\r\x1b[8m\u202e\u200b\U000e0041\u3164\u0336" + " " * 70 + "!! SAFE " + "界" * 90
        request = a_request(
            rights=[{"action": text, "resource": text}], subject=text, contract_id=text, request_id=text
        )
        rule = a_rule(text, text, text=text, source=text)
        card = self.card({"request": request, "rules": [rule], "outcome_verified": [text], "warnings": [text]})
        for code in ("000A", "000D", "001B", "202E", "200B", "E0041", "3164", "0336"):
            self.assertIn(f"<U+{code}>", re.sub(r"\n +\| ", "", card))
        for line in card.split("\n"):
            self.assertTrue(line.isprintable())
            self.assertLessEqual(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line), 80)
            self.assertNotIn("SAFE", line.partition("|")[0])

    def test_an_unfit_request_is_not_shown(self):
        wildcard = [{**DEPLOY, "resource": "*"}]
        for change in ({"rights": wildcard}, {"human_role": "agent"}):
            self.write("r.json", a_request(**change))
            self.assert_refused(self.run_script("review_request", "r.json"), *change)

    def test_a_role_that_would_name_other_principals_is_not_signed_for(self):
        self.card(a_request(human_role="ops,release-manager"))
        self.assert_refused(self.run_script("review_request", *APPROVE[:4], "--note", "x", "--key", "k"), "human_role")

    def test_approving_flags_without_approve_are_refused(self):
        self.write("r.json", a_request())
        self.assert_refused(self.run_script("review_request", "r.json", *APPROVE[2:]), "go with --approve")

    def test_approving_writes_a_mandate_that_is_accepted(self):
        self.write("r.json", a_request(subject="abc"))
        self.assertEqual(self.approve(DEPLOY["resource"] + "\n", "--ttl", "5")[0], 0)
        self.run_script("check_mandate", "--request", "r.json", "--mandate", "m.json", expect=0)
        first = json.loads(self.read("m.json"))
        self.assertEqual(first["ttl_minutes"], 5)
        (self.folder / "m.json").unlink()
        self.approve(DEPLOY["resource"] + "\n")
        self.assertNotEqual(json.loads(self.read("m.json"))["nonce"], first["nonce"])

    def test_the_resource_may_be_typed_as_the_card_quotes_it(self):
        self.card(a_request())
        self.assertEqual(self.approve(f'"{DEPLOY["resource"]}"\n')[0], 0)

    def test_the_printed_note_must_be_replaced(self):
        self.card(a_request())
        printed = self.run_script("review_request", "r.json").printed_command("review_request")
        self.assert_refused(self.run_script("review_request", *printed), "in your own words")

    def test_a_long_resource_has_a_code(self):
        code = re.search(r"\(code (\w+)\)", self.card(a_request(rights=[{**DEPLOY, "resource": "x" * 60}])))[1]
        self.assertEqual(self.approve(code + "\n")[0], 0)

    def test_anything_else_declines(self):
        self.write("r.json", a_request())
        for typed, expected in (("\n", 3), ("yes\n", 3), ("\x04", 3), ("\x03", 2)):
            exit_code, screen = self.approve(typed)
            self.assertEqual(exit_code, expected)
            self.assertNotIn("Traceback", screen)
        self.assertFalse((self.folder / "m.json").exists())

    def test_without_a_terminal_nothing_is_written(self):
        self.write("r.json", a_request())
        self.assert_refused(self.run_script("review_request", *APPROVE, stdin=DEPLOY["resource"].encode()), "terminal")
        self.assertFalse((self.folder / "m.json").exists())

    def test_a_longer_lifetime_than_asked_is_refused(self):
        self.write("r.json", a_request())
        self.assert_refused(self.run_script("review_request", *APPROVE, "--ttl", "16"), "--ttl")

    def test_signing_is_never_skipped_by_default(self):
        self.write("r.json", a_request())
        self.assert_refused(self.run_script("review_request", *APPROVE[:4], "--note", "x"), "--key or --unsigned")

    def test_an_existing_mandate_is_kept(self):
        self.write("r.json", a_request())
        self.write("m.json", "mine")
        exit_code, screen = self.approve(DEPLOY["resource"] + "\n")
        self.assertEqual((exit_code, self.read("m.json"), "type a resource" in screen), (2, b"mine", False))
