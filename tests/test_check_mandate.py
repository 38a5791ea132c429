from samples import DEPLOY, a_mandate, a_request, codes
from support import ROOT, ScriptTest

TIMES = {"issued_at": "2027-01-04T09:30:00Z", "expires_at": "2027-01-04T09:45:00Z"}
OTHER = {"action": "deploy", "resource": "shop.example.invalid"}


class CheckMandateTest(ScriptTest):
    def check(self, *options, request=None, now="2027-01-04T09:35:00Z", without=None, **changes):
        mandate = a_mandate(request, **{**TIMES, **changes})
        mandate.pop(without, None)
        self.write("request.json", request or a_request())
        self.write("mandate.json", mandate)
        files = ["--request", "request.json", "--mandate", "mandate.json"]
        return self.run_script("check_mandate", *files, "--now", now, *options)

    def assert_rejected(self, result, *expected):
        self.assertEqual((result.exit_code, result.json["verdict"], codes(result)), (3, "REJECT", list(expected)))

    def test_a_consistent_mandate_is_accepted_and_authenticates_nobody(self):
        result = self.check()
        expected = {
            "verdict": "ACCEPT",
            "reasons": [],
            "nonce_checked": False,
            "authentication": "none",
            "signer": None,
        }
        self.assertEqual((result.exit_code, result.json), (0, expected))
        self.assertIn("Nobody was authenticated and nothing is authorized", result.stderr.splitlines()[0])

    def test_one_change_gives_one_reason(self):
        for change, code in (
            ({"request_id": "req-2"}, "request_mismatch"),
            ({"contract_id": "c2"}, "request_mismatch"),
            ({"subject": "abc"}, "subject_mismatch"),
            ({"rights": [DEPLOY, OTHER]}, "rights_mismatch"),
            ({"rights": []}, "rights_mismatch"),
            ({"human_role": "intern"}, "role_mismatch"),
            ({"ttl_minutes": 16}, "ttl_exceeded"),
            ({"ttl_minutes": 14}, "ttl_exceeded"),
            ({"expires_at": "2027-01-04T09:45:01Z"}, "ttl_exceeded"),
            ({"now": "2027-01-04T09:45:00Z"}, "expired"),
            ({"now": "2027-01-04T09:28:59Z"}, "not_yet_valid"),
            ({"signed_by_human": False}, "not_signed_by_human"),
            ({"signature_note": " "}, "signature_note_missing"),
            ({"extra": 1}, "malformed"),
            ({"ttl_minutes": "15"}, "malformed"),
            ({"ttl_minutes": 0}, "malformed"),
            ({"nonce": "a b"}, "malformed"),
            ({"nonce": "a\n"}, "malformed"),
            ({"nonce": "n" * 129}, "malformed"),
            ({"rights": [{**DEPLOY, "also": "all"}]}, "malformed"),
            ({"request_id": "<request id>"}, "malformed"),
            ({"expires_at": "2027-02-30T00:00:00Z"}, "malformed"),
            *(({"without": key}, "malformed") for key in a_request()),
            *(({"without": key}, "malformed") for key in ("nonce", "issued_at", "expires_at")),
        ):
            with self.subTest(change):
                self.assert_rejected(self.check(**change), code)

    def test_a_subject_may_not_be_dropped(self):
        self.assert_rejected(self.check(request=a_request(subject="abc"), without="subject"), "subject_mismatch")

    def test_a_wildcard_is_rejected_even_if_requested(self):
        self.assert_rejected(self.check(request=a_request(rights=[{**DEPLOY, "resource": "a*"}])), "wildcard")

    def test_the_agent_is_no_role_even_if_requested(self):
        self.assert_rejected(self.check(request=a_request(human_role="Agent")), "role_not_human")

    def test_one_is_not_true(self):
        self.assert_rejected(self.check(signed_by_human=1), "malformed", "not_signed_by_human")

    def test_every_failed_check_is_reported(self):
        result = self.check(request_id="x", human_role="ops", now="2028-01-01T00:00:00Z")
        self.assert_rejected(result, "request_mismatch", "role_mismatch", "expired")

    def test_the_edges_of_its_lifetime(self):
        for now in ("2027-01-04T09:29:00Z", "2027-01-04T09:44:59.999Z"):
            self.assertEqual(self.check(now=now).exit_code, 0)

    def test_any_rfc_3339_spelling(self):
        for expires_at in ("2027-01-04 10:45:00+01:00", "2027-01-04t09:44:59.123456789z", "2027-01-04T04:14:60-05:30"):
            with self.subTest(expires_at):
                self.assertEqual(self.check(expires_at=expires_at).exit_code, 0)
                self.assert_rejected(self.check(expires_at=expires_at, now="2027-01-04T09:45:00Z"), "expired")

    def test_a_time_without_a_zone_is_called_ambiguous(self):
        result = self.check(expires_at="2027-01-04T09:45:00")
        self.assert_rejected(result, "malformed")
        self.assertIn("ambiguous", result.stderr)
        self.assert_refused(self.check(now="2027-01-04T09:35:00"), "--now", "ambiguous")

    def test_the_template_is_rejected(self):
        self.write("request.json", a_request())
        template = ROOT / "operator/mandate_template.json"
        result = self.run_script("check_mandate", "--request", "request.json", "--mandate", template, expect=3)
        self.assertIn("malformed", codes(result))

    def test_a_mandate_is_not_its_own_request(self):
        self.write("m.json", a_mandate())
        self.assert_refused(self.run_script("check_mandate", "--request", "m.json", "--mandate", "m.json"), "swapped")

    def test_a_diff_with_nothing_blocked_is_no_request(self):
        self.assert_refused(self.check(request={"verdict": "OK", "request": None}), "nothing to approve")

    def test_a_request_for_no_rights_is_refused(self):
        self.assert_refused(self.check(request=a_request(rights=[])), "request.json: rights", "at least one right")

    def test_a_used_nonce_is_found_however_the_file_is_saved(self):
        for content in (
            b"n-1",
            b"\xef\xbb\xbfn-1\r\n",
            b"# c\n\n  n-1\t# {}\n",
            b"a\nn-1#x",
            b"x\n" * 200_000 + b"n-1\n",
        ):
            with self.subTest(content[:20]):
                self.write("used", content)
                self.assert_rejected(self.check("--used-nonces", "used"), "nonce_used")
                self.assertEqual(self.read("used"), content)

    def test_a_similar_or_commented_nonce_is_not_this_one(self):
        self.write("used", "n-10\nan-1\n# n-1\nN-1\nb # n-1\n")
        result = self.check("--used-nonces", "used")
        self.assertEqual((result.exit_code, result.json["nonce_checked"]), (0, True))

    def test_an_unreadable_nonce_file_never_means_none_used(self):
        for content, words in (
            (b'["n-1"]', "line 1"),
            (b"a\nb n-1\n", "line 2"),
            (b"x\n" * 200_000 + b"<<<<<<< HEAD\n", "line 200001"),
            ("n-1\n".encode("utf-16"), "UTF-16"),
            (b"# used\rn-1\r", "CR alone"),
            (b"#" * (17 << 20) + b"\nn-1\n", "16 MiB"),
        ):
            with self.subTest(words):
                self.write("used", content)
                self.assert_refused(self.check("--used-nonces", "used"), words)
        for path, words in (("absent", "no such file"), ("/dev/null", "regular file"), ("", "empty")):
            self.assert_refused(self.check("--used-nonces", path), words)
