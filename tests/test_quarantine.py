import base64
import json
import random
import shutil

from faults import disk_full_after, each_full_disk, each_kill, race
from samples import a_checkpoint, a_note, a_store, chained, places, sha256
from support import ScriptTest

SPLIT = ["quarantine", "store", "cp", "--out-dir", "out"]
OUTPUTS = ["clean_bundle.json", "clean_store.jsonl", "quarantine.jsonl"]


def raw(record):
    return record["raw"].encode() if "raw" in record else base64.b64decode(record["raw_base64"])


class QuarantineTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.lines = chained(a_note(n, flags=["injected"] * (n == 5)) for n in range(1, 8))
        self.write("store", b"".join(self.lines))
        self.write("cp", a_checkpoint(self.lines[:3]))

    def records(self):
        return [json.loads(line) for line in self.read("out/quarantine.jsonl").split(b"\n")[:-1]]

    def listing(self):
        return sorted(path.name for path in (self.folder / "out").iterdir())

    def assert_whole(self):
        for name, digest in json.loads(self.read("out/clean_bundle.json"))["sha256"].items():
            self.assertEqual(sha256(self.read(f"out/{name}")), digest)
        self.assertEqual(self.read("out/clean_store.jsonl") + b"".join(map(raw, self.records())), self.read("store"))

    def test_each_reason_and_its_order(self):
        self.write("store", b"".join(self.lines) + b"\xffjunk\r\n" + self.lines[0] + b'{"torn')
        result = self.run_script(*SPLIT, "--ids", "e5, e6", expect=0)
        unverified = "after_checkpoint_unverified"
        expected = [
            (4, "e4", unverified, True),
            (5, "e5", "flagged", True),
            (6, "e6", "listed_id", True),
            (7, "e7", unverified, True),
            (8, None, "malformed", False),
            (9, "e1", unverified, False),
            (10, None, "malformed", False),
        ]
        self.assertEqual([(r["position"], r["id"], r["reason"], r["chain_ok"]) for r in self.records()], expected)
        self.assertEqual(result.json["reasons"], {unverified: 3, "flagged": 1, "listed_id": 1, "malformed": 2})
        self.assertEqual((result.json["clean_count"], result.json["quarantined_count"]), (3, 7))
        self.assertEqual(result.stdout_bytes, self.read("out/clean_bundle.json"))
        self.assert_whole()

    def test_outputs_are_private_and_the_report_holds_no_later_text(self):
        result = self.run_script(*SPLIT, expect=0)
        self.assertEqual(self.listing(), OUTPUTS)
        self.assertEqual({(self.folder / "out" / name).stat().st_mode & 0o777 for name in OUTPUTS}, {0o600})
        for words in ("plain note", "injected"):
            self.assertNotIn(words, result.stdout + result.stderr)

    def test_blank_lines_count_as_lines_and_not_as_entries(self):
        self.write("store", b"".join([*self.lines[:3], b"\n\r\n", self.lines[3]]))
        self.run_script(*SPLIT, expect=0)
        self.assertEqual([(record["position"], record["line"]) for record in self.records()], [(4, 6)])
        self.assertEqual(self.read("out/clean_store.jsonl"), b"".join(self.lines[:3]))

    def test_clean_plus_quarantined_bytes_equal_the_store(self):
        for seed in range(10):
            rng = random.Random(seed)
            lines = a_store(rng.choice([1, 9, 1500]))
            covered = rng.randint(0, len(lines))
            junk = [b"x" + rng.randbytes(30).replace(b"\n", b"") + b"\n" for _ in range(rng.randrange(3))]
            self.write("store", b"".join(lines + junk)[: rng.choice([None, -1])])
            self.write("cp", a_checkpoint(lines[:covered]))
            self.run_script(*SPLIT, "--force", expect=0)
            self.assert_whole()

    def test_an_ignored_flag(self):
        self.assertEqual(self.run_script(*SPLIT, "--ignore-flag", "injected").json["reasons"]["flagged"], 0)

    def test_a_flag_inside_the_checkpoint_is_reported(self):
        self.write("cp", a_checkpoint(self.lines[:6]))
        self.assertEqual(self.run_script(*SPLIT, expect=0).json["flagged_in_checkpoint"], ["e5"])

    def test_tamper_writes_nothing_even_with_force(self):
        self.write("store", b"".join(self.lines[1:]))
        result = self.run_script(*SPLIT, "--force", expect=1)
        self.assertEqual(places(result), [("deleted", 1)])
        self.assertIn("--keep-copy", result.stderr)
        self.assertFalse((self.folder / "out").exists())

    def test_an_unknown_id_writes_nothing(self):
        self.assert_refused(self.run_script(*SPLIT, "--ids", "e6,e99"), "e99")
        self.assertFalse((self.folder / "out").exists())

    def test_an_id_inside_the_checkpoint_is_solved_by_the_printed_commands(self):
        for entry_id, clean_count in (("e2", 1), ("e1", 0)):
            result = self.run_script(*SPLIT, "--ids", f"e6,{entry_id}", "--force", expect=2)
            self.run_script("make_checkpoint", *result.printed_command("make_checkpoint"), expect=0)
            bundle = self.run_script("quarantine", *result.printed_command("quarantine"), expect=0).json
            self.assertEqual((bundle["clean_count"], bundle["reasons"]["listed_id"]), (clean_count, 2))

    def test_old_outputs_are_refused_or_moved(self):
        self.write("out/quarantine.jsonl", "mine")
        self.assert_refused(self.run_script(*SPLIT), "--force")
        for _ in range(2):
            self.run_script(*SPLIT, "--force", expect=0)
        self.assertEqual(self.read("out/previous-1/quarantine.jsonl"), b"mine")
        self.assertEqual(self.read("out/previous-2/clean_store.jsonl"), b"".join(self.lines[:3]))

    def test_force_never_moves_the_store_itself(self):
        self.run_script(*SPLIT, expect=0)
        result = self.run_script("quarantine", "out/clean_store.jsonl", "cp", "--out-dir", "out", "--force")
        self.assert_refused(result, "itself an output")

    def with_old_output(self):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.write("out/quarantine.jsonl", "mine")

    def test_after_a_fault_at_any_step_a_bundle_means_whole(self):
        for each in (each_kill, each_full_disk):
            for _ in each(self, [*SPLIT, "--force"], self.with_old_output):
                if "clean_bundle.json" in self.listing():
                    self.assert_whole()
                self.assertIn(b"mine", [path.read_bytes() for path in self.folder.glob("out/**/quarantine.jsonl")])
        self.run_script(*SPLIT, "--force", expect=0)

    def test_a_full_disk_leaves_no_part(self):
        self.assert_refused(self.run_script(*SPLIT, preexec_fn=disk_full_after(900)), "out")
        self.assertFalse((self.folder / "out").exists())

    def test_of_48_racing_runs_one_writes(self):
        self.assertEqual(sorted(race(self, [SPLIT] * 48)), [0] + [2] * 47)
        self.assertEqual(self.listing(), OUTPUTS)
        self.assert_whole()
