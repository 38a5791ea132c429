"""What users do to any input or output: other encodings, odd paths, closed streams, input past the limits."""

import json
import os
import shutil
import subprocess
import threading
import unittest

from faults import memory_cap, with_fault
from support import FIXTURES, ScriptTest

DIFF = ["contract_diff", "--contract", "contract.json", "--policy", "policy.json", "--grants", "grants_complete.json"]
CHECK = ["check_mandate", "--request", "request.json", "--mandate", "mandate.json", "--now", "2027-01-04T09:35:00Z"]
VERIFY = ["verify_checkpoint", "store_contaminated.jsonl", "checkpoint.json"]
JSON_INPUTS = [(run, name) for run in (DIFF, CHECK, VERIFY) for name in run if name.endswith(".json")]
WRITERS = [
    ["quarantine", *VERIFY[1:], "--out-dir", "locked/out"],
    ["make_checkpoint", "store_clean.jsonl", "--out", "locked/cp"],
    ["append_entry", "locked/store", "--text", "x"],
    ["capture_memory", "locked/store", "contract.json"],
]


class MessTest(ScriptTest):
    def setUp(self):
        super().setUp()
        for story in ("deadlock", "reset"):
            shutil.copytree(FIXTURES / story, self.folder, dirs_exist_ok=True)

    def test_json_as_people_save_it_gives_the_same_bytes(self):
        for run, name in JSON_INPUTS:
            expected, text = self.run_script(*run, expect=0).stdout, self.read(name).decode()
            compact = json.dumps(json.loads(text), separators=(",", ":"))
            for data in (
                text.encode("utf-8-sig"),
                text.encode("utf-16"),
                f"\n\n{text}\n".replace("\n", "\r\n"),
                compact,
            ):
                self.write(name, data)
                self.assertEqual(self.run_script(*run).stdout, expected, name)

    def test_json_that_readers_could_take_differently_is_refused_at_its_place(self):
        for data, words in (
            (b'{"rights": [{"action": "a", "action": "b"}]}', "rights[0]: duplicate key 'action'"),
            (b'{"rights": [], "n": [1e999]}', "n[0]: found a non-finite"),
            (b'{"rights": [], "n": NaN}', "non-finite"),
            (b'{"rights": [], "s": "\\ud800"}', "s: found a lone surrogate"),
            (b'{"rights": [], "s": "\xed\xa0\x80"}', "lone surrogate"),
            (b'{"rights": [], "s": "\xe9"}', "save the file as UTF-8"),
            (b'{"rights": [],\n}', "remove the comma"),
            (b'\n// mine\n{"rights": []}', "line 2, column 1: not JSON: found a comment"),
            (b'{"rights": []}{}', "one value only"),
            (b" \n", "empty"),
            (b"[]", "expected an object"),
            (b'{"rights": [], "deep": %b}' % (b"[" * 64 + b"]" * 64), "64 levels"),
            (b"[" * 100_000, "64 levels"),
        ):
            with self.subTest(words):
                self.write("grants_complete.json", data)
                self.assert_refused(self.run_script(*DIFF), "grants_complete.json: ", words)

    def test_a_missing_file_a_folder_or_a_pipe_with_no_writer(self):
        os.mkfifo(self.folder / "pipe")
        for run, name in [*JSON_INPUTS, (VERIFY, VERIFY[1])]:
            for wrong in ("absent", str(self.home), "pipe"):
                self.assert_refused(self.run_script(*[wrong if word == name else word for word in run]), wrong)

    def test_json_from_a_slow_pipe(self):
        reader, writer = os.pipe()
        threading.Timer(0.2, lambda: (os.write(writer, self.read("policy.json")), os.close(writer))).start()
        self.addCleanup(os.close, reader)
        self.run_script(*DIFF[:4], f"/dev/fd/{reader}", *DIFF[5:], pass_fds=[reader], expect=0)

    def test_an_endless_device_is_refused_under_a_memory_cap(self):
        for run in ([*DIFF[:-1], "/dev/zero"], [VERIFY[0], "/dev/zero", VERIFY[2]], [*VERIFY[:2], "/dev/zero"]):
            self.assert_refused(self.run_script(*run, preexec_fn=memory_cap(600)), "/dev/zero")

    def test_a_non_ascii_path_and_text_in_an_ascii_locale(self):
        self.env = {**self.env, "LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
        self.write("géo 日/CLAUDE.md", "café @né.md\n")
        self.write("géo 日/né.md", "x")
        self.run_script("append_entry", "störe", "--text", "日本", expect=0)
        captured = self.run_script("capture_memory", "störe", "--project", "géo 日", expect=0)
        self.assertEqual(
            [change["path"] for change in captured.json["changes"]],
            [f"{self.folder}/géo 日/{name}" for name in ("CLAUDE.md", "né.md")],
        )
        page = self.run_script("review_memory", *captured.printed_command("review_memory"), "--grep", "日本", expect=0)
        self.assertIn("| 日本", page.stdout)

    def test_bytes_that_are_not_utf_8_are_a_path_but_not_text(self):
        odd = os.fsdecode(b"caf\xe9")
        self.assert_refused(self.run_script("append_entry", "store", "--text", odd), "--text", "UTF-8")
        (self.folder / VERIFY[1]).rename(self.folder / odd)
        self.run_script("quarantine", odd, VERIFY[2], "--out-dir", "out", expect=0)
        self.run_script("review_memory", "out", expect=0)

    def test_a_folder_that_cannot_be_written(self):
        (self.folder / "locked").mkdir(0o555)
        as_owner_only = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
        if as_owner_only and (not shutil.which("setpriv") or subprocess.run([*as_owner_only, "true"]).returncode):
            self.skipTest("root may write anywhere")
        for run in WRITERS:
            result = subprocess.run(
                [*as_owner_only, *self.command(*run)], cwd=self.folder, env=self.env, capture_output=True
            )
            self.assertEqual((result.returncode, result.stdout), (2, b""))
            self.assertRegex(result.stderr.decode(), "locked/.*Permission denied")

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs /dev/full")
    def test_a_full_broken_or_closed_standard_output_is_exit_2(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        tampered = [VERIFY[0], "store_tampered.jsonl", VERIFY[2]]
        with open("/dev/full", "wb") as full:
            for run in (DIFF, CHECK, tampered, ["review_memory", VERIFY[1]], ["quarantine", "--help"]):
                for how in ({"stdout": full}, {"stdout": writer}, {"preexec_fn": lambda: os.close(1)}):
                    self.assertIn("standard output", self.run_script(*run, **how, expect=2).stderr)

    def test_closed_streams_never_put_a_message_into_a_store(self):
        before = self.read("store_clean.jsonl")
        self.run_script(
            "append_entry", "store_clean.jsonl", "--text", "x", preexec_fn=lambda: os.closerange(0, 3), expect=2
        )
        self.assertLessEqual(self.read("store_clean.jsonl").count(b"\n"), before.count(b"\n") + 1)

    def test_a_closed_standard_error_changes_nothing(self):
        self.assertEqual(self.run_script(*VERIFY, preexec_fn=lambda: os.close(2), expect=0).json["verdict"], "VERIFIED")

    def test_ctrl_c_is_exit_2_without_a_traceback(self):
        for run in (DIFF, VERIFY, WRITERS[0], WRITERS[2]):
            result = with_fault(self, run, 1, "os.kill(os.getpid(), 2)")
            self.assertEqual(
                (result.returncode, result.stderr), (2, b"ERROR: interrupted. The work was not finished.\n")
            )
