import json
import re
import subprocess

from faults import disk_full_after, each_kill, race, steps_of
from samples import DEPLOY, KeyTest, a_mandate, a_request, canonical, codes, needs_ssh, sha256
from support import ROOT


@needs_ssh
class RedeemTest(KeyTest):
    def setUp(self):
        super().setUp()
        self.write("signers", f"release-manager,intern {self.new_key()}")
        self.write("used", "earlier")
        self.approve(a_request())

    def approve(self, request):
        self.write("request.json", request)
        self.mandate = self.signed(a_mandate(request))
        self.write("mandate.json", self.mandate)

    def arguments(self, *more):
        files = [
            "--request",
            "request.json",
            "--mandate",
            "mandate.json",
            "--used-nonces",
            "used",
            "--signers",
            "signers",
        ]
        return ["redeem_mandate", *files, "--role", "release-manager", "--right", *DEPLOY.values(), *more]

    def assert_rejected(self, code, *more):
        before = self.read("used")
        result = self.run_script(*self.arguments(*more))
        self.assertEqual((result.exit_code, codes(result), self.read("used")), (3, [code], before))

    def test_it_works_once_and_leaves_a_record(self):
        signer = self.run_script(*self.arguments(), expect=0).json["signer"]
        earlier, line = self.read("used").decode().splitlines()
        nonce, details = line.split(" # ")
        details = json.loads(details)
        self.assertEqual((earlier, nonce, details["signer"], details["rights"]), ("earlier", "n-1", signer, [DEPLOY]))
        self.assertEqual(details["mandate_sha256"], sha256(canonical(self.mandate)))
        self.assert_rejected("nonce_used")

    def test_a_request_that_names_a_weaker_role(self):
        self.approve(a_request(human_role="intern"))
        self.assert_rejected("role_mismatch")

    def test_another_right(self):
        self.assert_rejected("rights_mismatch", "--right", "deploy", "shop.example.invalid")

    def test_the_subject_must_be_the_same_absent_or_not(self):
        self.assert_rejected("subject_mismatch", "--subject", "abc")
        self.approve(a_request(subject="abc"))
        self.assert_rejected("subject_mismatch")
        self.assert_rejected("subject_mismatch", "--subject", "abd")
        self.run_script(*self.arguments("--subject", "abc"), expect=0)

    def test_a_mandate_for_another_use_is_not_sent_back_for_the_same_approval(self):
        advice = self.run_script(*self.arguments("--subject", "abc"), expect=3).stderr
        self.assertEqual(("for another use" in advice, "review_request" in advice), (True, False))

    def test_an_expired_mandate(self):
        times = {"issued_at": "2020-01-01T00:00:00Z", "expires_at": "2020-01-01T00:15:00Z"}
        self.write("mandate.json", self.signed(a_mandate(**times)))
        self.assert_rejected("expired")
        self.assert_refused(self.run_script(*self.arguments("--now", "2020-01-01T00:01:00Z")), "--now")

    def test_help_is_no_redemption(self):
        self.assertIn("example:", self.run_script(*self.arguments("--help"), expect=2).stdout)

    def test_a_second_role_cannot_override_the_first(self):
        self.assert_refused(self.run_script(*self.arguments("--role", "intern")), "twice")

    def test_a_missing_nonce_file_is_not_created(self):
        (self.folder / "used").unlink()
        self.assert_refused(self.run_script(*self.arguments()), "no such file")
        self.assertFalse((self.folder / "used").exists())

    def test_of_48_racing_calls_exactly_one_wins(self):
        self.write("used", "earlier\n" * 100_000)  # so that each holds the lock for a while
        self.assertEqual(sorted(race(self, [self.arguments()] * 48)), [0] + [3] * 47)
        self.assertEqual(self.read("used").count(b"n-1"), 1)

    def test_the_nonce_is_synced_before_anything_is_reported(self):
        steps = steps_of(self, self.arguments())
        self.assertLess(steps.index("fsync"), steps.index("report"))

    def test_a_kill_at_any_step_forgets_nothing(self):
        for killed in each_kill(self, self.arguments(), lambda: self.write("used", "earlier")):
            spent = b"n-1" in self.read("used")
            self.assertTrue(spent or not killed.stdout)
            self.assertEqual(self.read("used").splitlines()[0], b"earlier")
            self.run_script(*self.arguments(), expect=3 if spent else 0)

    def test_a_full_disk_redeems_nothing(self):
        self.write("used", "earlier\n" * 1000)
        self.assert_refused(self.run_script(*self.arguments(), preexec_fn=disk_full_after(8010)), "used")
        self.assertEqual(self.read("used"), b"earlier\n" * 1000)
        self.run_script(*self.arguments(), expect=0)

    def test_the_documented_ci_recipe_lets_one_of_two_runners_through(self):
        recipe = re.search(r"```sh\n(set -eu\n.*?)```", (ROOT / "docs/approvals.md").read_text("utf-8"), re.S)[1]
        self.approve(a_request(subject="abc"))
        self.write(self.home / ".gitconfig", "[user]\nname = CI\nemail = ci@example.invalid\n")
        self.write("seed/used-nonces.txt", "")
        self.write("seed/signers", self.read("signers"))
        setup = "git init -q; git add .; git commit -qm start; git clone -q --bare . ../ledger.git"
        subprocess.run(["sh", "-ec", setup], cwd=self.folder / "seed", env=self.env, check=True, capture_output=True)
        # Neither push may finish before both runners have redeemed in their own clones.
        wait = "#!/bin/sh\ntouch ~/push.$$\nwhile [ $(ls ~/push.* | wc -l) -lt 2 ]; do sleep 0.05; done\n"
        self.write(self.home / "hooks/pre-push", wait).chmod(0o755)
        subprocess.run(["git", "config", "--global", "core.hooksPath", self.home / "hooks"], env=self.env, check=True)

        def start(name):
            self.write(f"{name}/diff.json", self.read("request.json"))
            self.write(f"{name}/mandate.json", self.read("mandate.json"))
            self.write(f"{name}/deploy", f"#!/bin/sh\necho {name} >> ../deployed\n").chmod(0o755)
            env = {
                **self.env,
                "OPEN_DUO_HOME": str(ROOT),
                "LEDGER_URL": str(self.folder / "ledger.git"),
                "COMMIT": "abc",
            }
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            return subprocess.Popen(["sh", "-c", recipe], cwd=self.folder / name, env=env, **quiet)

        exit_codes = [runner.wait(60) for runner in [start("a"), start("b")]]
        self.assertEqual(exit_codes.count(0), 1)
        self.assertEqual(start("later").wait(60), 3)
        self.assertEqual(len(self.read("deployed").split()), 1)
