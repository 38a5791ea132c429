import json
import os
import subprocess
import time

from samples import (
    DEPLOY,
    KeyTest,
    a_checkpoint,
    a_mandate,
    a_request,
    a_store,
    at_terminal,
    canonical,
    codes,
    needs_ssh,
    places,
)

CHECKPOINT = "checkpoint@open-duo"
MANDATE_FILES = ["--request", "request.json", "--mandate", "mandate.json"]
USE = ["--used-nonces", "used", "--role", "release-manager", "--right", *DEPLOY.values()]


@needs_ssh
class MandateSignatureTest(KeyTest):
    def setUp(self):
        super().setUp()
        self.public = self.new_key()
        self.write("signers", f"release-manager {self.public}")
        self.write("request.json", a_request())
        self.write("used", "")

    def both(self, mandate, *options):
        """The results of every script that takes --signers for a mandate."""
        self.write("mandate.json", mandate)
        self.write("used", "")
        common = [*MANDATE_FILES, "--signers", "signers", *options]
        return [self.run_script("check_mandate", *common), self.run_script("redeem_mandate", *common, *USE)]

    def assert_accepted(self, mandate, *options):
        fingerprint = self.ssh_keygen("-lf", "key.pub").split()[1].decode()
        for result in self.both(mandate, *options):
            self.assertEqual(result.exit_code, 0, result.stderr)
            self.assertEqual((result.json["authentication"], result.json["signer"]), ("ssh-signature", fingerprint))

    def assert_rejected(self, mandate, *options, code="signature_invalid"):
        for result in self.both(mandate, *options):
            self.assertEqual((result.exit_code, codes(result), result.json["signer"]), (3, [code], None))
        self.assertEqual(self.read("used"), b"")

    def test_what_stock_tools_sign_is_accepted(self):
        self.assert_accepted(self.signed(a_mandate(signature_note="Geprüft ✅")))

    def test_indentation_and_line_ends_do_not_matter(self):
        text = json.dumps(self.signed(a_mandate()), indent=7).replace("\n", "\r\n")
        self.assert_accepted(b"\xef\xbb\xbf" + text.encode())

    def test_a_signers_file_from_windows_works(self):
        self.write("signers", f"\ufeffrelease-manager {self.public}\n# team\n".replace("\n", "\r\n").strip())
        self.assert_accepted(self.signed(a_mandate()))

    def test_any_field_changed_after_signing(self):
        mandate = self.signed(a_mandate())
        changes = {"request_id": "r", "contract_id": "c", "ttl_minutes": 16, "nonce": "n-2", "signature_note": "Mine"}
        changes.update({key: mandate[key].replace("Z", "+00:00") for key in ("issued_at", "expires_at")})
        changes["rights"] = [DEPLOY, {**DEPLOY, "resource": "shop.example.invalid"}]
        for key, value in changes.items():
            with self.subTest(key):
                # The request changes too, so that only the signature can tell.
                self.write("request.json", {**a_request(), **({key: value} if key in a_request() else {})})
                self.assert_rejected({**mandate, key: value})

    def test_no_signature(self):
        self.assert_rejected(a_mandate(), code="signature_missing")

    def test_a_signature_that_is_junk(self):
        self.assert_rejected(a_mandate(signature="trust me"))

    def test_a_strangers_key(self):
        self.new_key("stranger")
        self.assert_rejected(self.signed(a_mandate(), key="stranger"))

    def test_another_roles_key(self):
        self.write("signers", f"intern {self.public}")
        self.assert_rejected(self.signed(a_mandate()))
        self.assertIn('principal "release-manager"', self.both(self.signed(a_mandate()))[0].stderr)

    def test_a_revoked_key(self):
        self.write("revoked", "\ufeff" + self.public.replace("\n", "\r\n"))
        self.ssh_keygen("-k", "-f", "revoked.krl", "key.pub")
        for path in ("revoked", "revoked.krl"):
            self.assert_rejected(self.signed(a_mandate()), "--revoked", path)

    def test_revoking_another_key_or_none_changes_nothing(self):
        for content in (self.new_key("other"), "# none yet\n"):
            self.write("revoked", content)
            self.assert_accepted(self.signed(a_mandate()), "--revoked", "revoked")

    def test_an_expired_key_is_not_revived_by_now(self):
        self.write("signers", f'release-manager valid-before="20200101" {self.public}')
        self.assert_rejected(self.signed(a_mandate()))
        self.write(
            "mandate.json", self.signed(a_mandate(issued_at="2019-01-01T00:00:00Z", expires_at="2019-01-01T00:15:00Z"))
        )
        result = self.run_script(
            "check_mandate", *MANDATE_FILES, "--signers", "signers", "--now", "2019-01-01T00:01:00Z"
        )
        self.assertEqual(codes(result), ["signature_invalid"])

    def test_another_namespace(self):
        self.assert_rejected(self.signed(a_mandate(), CHECKPOINT))

    def test_unusable_key_files_are_not_a_verdict(self):
        mandate = self.signed(a_mandate())
        self.write("junk", self.public[:52])
        os.mkfifo(self.folder / "pipe")
        for options, words in (
            (["--revoked", "absent"], "absent"),
            (["--revoked", "junk"], "junk: line 1"),
            (["--revoked", "pipe"], "regular file"),
        ):
            for result in self.both(mandate, *options):
                self.assert_refused(result, words)
        for content, words in (
            (self.public, "line 1"),
            ("", "no key"),
            (f'release-manager namespace="x" {self.public}', "bad options"),
            ("a b".encode("utf-16"), "UTF-16"),
        ):
            self.write("signers", content)
            for result in self.both(mandate):
                self.assert_refused(result, "signers", words)

    def test_an_ssh_keygen_that_fails_in_another_way_is_no_verdict(self):
        mandate = self.signed(a_mandate())
        self.write("bin/ssh-keygen", "#!/bin/sh\necho 'Good signature with key SHA256:abc'\nexit 1\n").chmod(0o755)
        self.env["PATH"] = str(self.folder / "bin")
        for result in self.both(mandate):
            self.assert_refused(result, "could not check")

    def test_revoked_alone_is_refused(self):
        self.write("mandate.json", a_mandate())
        self.assert_refused(self.run_script("check_mandate", *MANDATE_FILES, "--revoked", "key.pub"), "--signers")

    def test_without_ssh_keygen_only_signatures_fail(self):
        mandate = self.signed(a_mandate())
        self.env["PATH"] = str(self.home)
        for result in self.both(mandate):
            self.assert_refused(result, "openssh-client")
        self.run_script("check_mandate", *MANDATE_FILES, expect=0)


@needs_ssh
class CheckpointSignatureTest(KeyTest):
    def setUp(self):
        super().setUp()
        self.public = self.new_key()
        self.write("signers", f"checkpoint {self.public}")
        self.write("notes.md", "good\n")
        self.run_script("capture_memory", "store", "notes.md", expect=0)
        self.good = self.run_script("make_checkpoint", "store", "--out", "cp", "--key", "key", expect=0).json
        self.unsigned = {key: value for key, value in self.good.items() if key != "signature"}

    def everywhere(self, *options):
        options = ["--signers", "signers", *options]
        return [
            self.run_script("verify_checkpoint", "store", "cp", *options),
            self.run_script("quarantine", "store", "cp", "--out-dir", "out", *options),
            self.run_script("restore_memory", "store", "cp", "notes.md", "--apply", "--out-dir", "out", *options),
            self.run_script("make_checkpoint", "store", "--out", "next", "--previous", "cp", *options),
        ]

    def assert_tampered(self, checkpoint, *options, kind="signature_invalid"):
        self.write("cp", checkpoint)
        self.write("notes.md", "changed\n")
        for result in self.everywhere(*options):
            self.assertEqual((result.exit_code, places(result), result.json["signer"]), (1, [(kind, None)], None))
        self.assertEqual(self.read("notes.md"), b"changed\n")
        self.assertFalse((self.folder / "out").exists() or (self.folder / "next").exists())

    def test_a_signed_checkpoint_passes_everywhere(self):
        results = self.everywhere()
        self.assertEqual([result.exit_code for result in results], [0, 0, 0, 0])
        self.assertTrue(all(result.json["signer"].startswith("SHA256:") for result in results[:3]))

    def test_a_forged_store_with_a_forged_checkpoint(self):
        self.write("store", b"".join(a_store(2)))
        self.assert_tampered({**self.good, **a_checkpoint(a_store(2))})

    def test_a_changed_date(self):
        self.assert_tampered({**self.good, "created_at": "2030-01-01T00:00:00Z"})

    def test_no_signature(self):
        self.assert_tampered(self.unsigned, kind="signature_missing")

    def test_a_strangers_key(self):
        self.new_key("stranger")
        self.assert_tampered(self.signed(self.unsigned, CHECKPOINT, "stranger"))

    def test_another_namespace(self):
        self.assert_tampered(self.signed(self.unsigned))

    def test_a_revoked_key(self):
        self.assert_tampered(self.good, "--revoked", "key.pub")

    def test_another_roles_or_an_expired_key(self):
        for line in (f"release-manager {self.public}", f'checkpoint valid-before="20200101" {self.public}'):
            self.write("signers", line)
            self.assert_tampered(self.good)


@needs_ssh
class SigningTest(KeyTest):
    """Each kind of key signs both documents; stock ssh-keygen accepts them, given the line that we print."""

    def assert_signs(self, key, passphrase_prompt=()):
        self.write("request.json", a_request(human_role="release manager"))
        self.write("store", b"".join(a_store(2)))
        approve = self.command(
            "review_request", "request.json", "--approve", "--out", "doc", "--note", "ok", "--key", key
        )
        make = self.command("make_checkpoint", "store", "--out", "doc", "--key", key)
        for command, answers, principal, namespace in (
            (approve, [("type a resource", DEPLOY["resource"] + "\n")], "release manager", "mandate@open-duo"),
            (make, [], "checkpoint", CHECKPOINT),
        ):
            exit_code, screen = at_terminal(command, [*answers, *passphrase_prompt], self.folder, self.env)
            self.assertEqual(exit_code, 0, screen)
            self.write("signers", next(line for line in screen.splitlines() if "namespaces=" in line).strip() + "\n")
            document = json.loads(self.read("doc"))
            (self.folder / "doc").unlink()
            self.write("doc.sig", document.pop("signature"))
            verify = ["-Y", "verify", "-f", "signers", "-I", principal, "-n", namespace, "-s", "doc.sig"]
            self.assertIn(b"Good", self.ssh_keygen(*verify, stdin=canonical(document)))

    def test_each_key_type(self):
        for kind in ("ed25519", "ecdsa", "rsa"):
            with self.subTest(kind):
                self.new_key(kind, kind)
                self.assert_signs(kind)

    def test_a_passphrase_even_where_display_is_set(self):
        self.new_key(passphrase="correct horse")
        self.env["DISPLAY"] = ":99"
        self.assert_signs("key", [("passphrase", "correct horse\n")])

    def test_a_key_in_ssh_agent(self):
        self.new_key()
        self.env["SSH_AUTH_SOCK"] = str(self.root / "agent")
        agent = subprocess.Popen(["ssh-agent", "-D", "-a", self.root / "agent"], stdout=subprocess.DEVNULL)
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        while subprocess.run(["ssh-add", "key"], cwd=self.folder, env=self.env, capture_output=True).returncode:
            self.assertIsNone(agent.poll())
            time.sleep(0.02)
        (self.folder / "key").unlink()
        self.assert_signs("key.pub")

    def test_a_key_that_cannot_sign_leaves_nothing(self):
        self.write("store", b"".join(a_store(2)))
        self.write("key", "junk")
        result = self.run_script("make_checkpoint", "store", "--out", "cp", "--keep-copy", "copy", "--key", "key")
        self.assert_refused(result, "could not sign")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["key", "store"])
