import json
import shutil

from faults import each_full_disk, each_kill, race, with_fault
from memory_support import CHECKPOINT, OUT, STORE, MemoryTest
from samples import a_checkpoint, a_note, chained, head_of, sha256
from support import ScriptTest

REPLACE = ["readmit_entries", "out", "--ids", "e3..", "--replace", "store"]


class ReadmitTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.lines = chained(a_note(n, flags=["bad"] * (n == 4)) for n in range(1, 9))
        self.prepare()

    def prepare(self, tail=b'{"id":"e9","torn'):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.old = self.write("store", b"".join(self.lines) + tail).read_bytes()
        self.write("cp", a_checkpoint(self.lines[:2]))
        self.run_script("quarantine", "store", "cp", "--out-dir", "out", "--ids", "e6", expect=0)

    def readmit(self, *options):
        return self.run_script("readmit_entries", "out", *options, "--to", "new")

    def entries(self, path):
        self.assertTrue(self.run_script("verify_checkpoint", path, "cp", expect=0).json["appended_chain_ok"])
        return [json.loads(line) for line in self.read(path).split(b"\n")[2:-1]]

    def test_chosen_entries_return_under_new_ids_and_a_range_skips_the_bad(self):
        self.assertEqual(self.readmit("--ids", "e8,e3..e6").json["reset_id"], "e13")
        *back, reset = self.entries("new")
        self.assertEqual(
            [(entry["id"], entry["was_id"]) for entry in back], [("e10", "e3"), ("e11", "e5"), ("e12", "e8")]
        )
        self.assertEqual((back[0]["text"], back[0]["was_hash"]), (a_note(3)["text"], head_of(self.lines[2])))
        self.assertEqual((reset["reset"]["readmitted"], reset["reset"]["left_out"]), (3, 4))
        self.assertEqual(((self.folder / "new").stat().st_mode & 0o777, self.read("store")), (0o600, self.old))

    def test_by_default_nothing_returns(self):
        self.readmit()
        self.assertEqual([entry["source"] for entry in self.entries("new")], ["reset"])

    def test_a_clean_store_without_a_final_newline(self):
        self.write("store", b"".join(self.lines[:2])[:-1])
        self.run_script("quarantine", "store", "cp", "--out-dir", "out", "--force", expect=0)
        self.readmit()
        self.assertEqual([entry["id"] for entry in self.entries("new")], ["e3"])

    def test_bad_choices_are_refused(self):
        for ids, words in (
            ("e4", "flagged"),
            ("e6", "listed_id"),
            ("e9", "malformed"),
            ("e1", "e1"),
            ("e8..e3", "backwards"),
        ):
            self.assert_refused(self.readmit("--ids", ids), words)
            self.assertFalse((self.folder / "new").exists())

    def test_an_id_that_two_entries_claim_is_refused(self):
        self.prepare(tail=chained([a_note(3, text="impostor")])[0])
        self.assert_refused(self.readmit("--ids", "e3"), "both have the id")

    def test_a_range_skips_an_entry_that_fails_its_own_hash(self):
        self.lines[6] = self.lines[6].replace(b"chat", b"evil")
        self.prepare()
        self.readmit("--ids", "..")
        self.assertEqual([entry.get("was_id") for entry in self.entries("new")], ["e3", "e5", "e8", None])

    def test_a_clean_store_that_fails_its_checkpoint_is_tamper(self):
        bundle = json.loads(self.read("out/clean_bundle.json"))
        self.write("out/clean_bundle.json", {**bundle, "checkpoint": a_checkpoint(self.lines[:3])})
        self.assertEqual((self.readmit().exit_code, (self.folder / "new").exists()), (1, False))

    def test_the_clean_store_is_never_the_one_replaced(self):
        self.assert_refused(self.run_script(*REPLACE[:-1], "out/clean_store.jsonl"), "own clean store")

    def test_a_writer_that_takes_no_lock_is_not_overwritten(self):
        late = with_fault(self, REPLACE, 2, "open('store', 'a').write('late')")  # as the old store's copy is synced
        self.assertEqual((late.returncode, self.read("store")), (2, self.old + b"late"))

    def test_an_edited_folder_is_tamper(self):
        self.write(
            "out/quarantine.jsonl",
            self.read("out/quarantine.jsonl").replace(b"listed_id", b"after_checkpoint_unverified"),
        )
        self.assertEqual(self.readmit("--ids", "e6").exit_code, 1)
        self.assertEqual(self.run_script("review_memory", "out").exit_code, 1)

    def test_a_record_of_another_shape_is_refused_even_if_the_bundle_matches(self):
        records, bundle = self.read("out/quarantine.jsonl"), json.loads(self.read("out/clean_bundle.json"))
        for old, new in ((b'"id":"e3"', b'"id":[]'), (b'"line":3', b'"line":"3"'), (b'"reason":"a', b'"reason":"x')):
            edited = self.write("out/quarantine.jsonl", records.replace(old, new, 1)).read_bytes()
            bundle["sha256"]["quarantine.jsonl"] = sha256(edited)
            self.write("out/clean_bundle.json", bundle)
            self.assert_refused(self.readmit("--ids", ".."), "quarantine.jsonl: line 1")

    def test_ignored_flags_that_are_not_text_are_refused(self):
        self.write("out/clean_bundle.json", {**json.loads(self.read("out/clean_bundle.json")), "ignored_flags": [1]})
        self.assert_refused(self.readmit(), "ignored_flags", "a list of strings")

    def test_a_folder_without_its_bundle_is_unfinished(self):
        (self.folder / "out/clean_bundle.json").unlink()
        self.assert_refused(self.readmit(), "finished writing")

    def test_a_folder_of_a_later_format_is_refused(self):
        self.write("out/clean_bundle.json", {**json.loads(self.read("out/clean_bundle.json")), "format": 2})
        self.assert_refused(self.readmit(), "format: found 2", "a later open-duo")

    def test_replace_keeps_the_old_store_and_works_once(self):
        self.run_script(*REPLACE, expect=0)
        self.assertEqual((self.read("out/replaced_store.jsonl"), len(self.entries("store"))), (self.old, 5))
        self.assert_refused(self.run_script(*REPLACE), "already")

    def test_replace_refuses_a_store_that_changed(self):
        self.run_script("append_entry", "store", "--text", "newer", expect=0)
        self.assert_refused(self.run_script(*REPLACE), "has changed")
        self.assertIn(b"newer", self.read("store"))

    def test_after_a_fault_at_any_step_the_old_store_is_somewhere_whole(self):
        for each in (each_kill, each_full_disk):
            for _ in each(self, REPLACE, self.prepare):
                self.run_script(*REPLACE, expect=0 if self.read("store") == self.old else 2)
                self.assertEqual((self.read("out/replaced_store.jsonl"), len(self.entries("store"))), (self.old, 5))

    def test_no_append_is_lost_to_racing_replacements(self):
        runs = [REPLACE if n % 2 or n < 8 else ["append_entry", "store", "--text", f"racer {n}."] for n in range(48)]
        exit_codes = race(self, runs)
        self.assertLessEqual([code for run, code in zip(runs, exit_codes) if run is REPLACE].count(0), 1)
        texts = [entry["text"] for entry in self.entries("store")]
        self.assertEqual(sum(text.startswith("racer") for text in texts), 20)


class ScrubTest(MemoryTest):
    def history(self, *versions):
        """Checkpoint the first version, and list the second as bad."""
        self.write("CLAUDE.md", versions[0])
        self.set_up()
        for version in versions[1:]:
            self.write("CLAUDE.md", version)
            self.capture()
        self.run_script("quarantine", STORE, CHECKPOINT, "--out-dir", OUT, "--ids", "e3", expect=0)

    def readmit(self, *options):
        return self.run_script("readmit_entries", OUT, "--ids", "..", "--replace", STORE, *options)

    def test_a_snapshot_with_the_bad_line_needs_scrub(self):
        self.history("a\n", "a\nbad\n", "a\nbad\nb\n")
        self.assert_refused(self.readmit(), "e4", "| bad", "--scrub")

    def test_scrub_takes_the_added_lines_only_however_they_moved(self):
        self.history("a\n\n---", "a\n\n---\n\nbad\n---\n", "  bad\r\na\n\n---\nb\n")
        self.assertEqual(self.readmit("--scrub").json["scrubbed"], 1)
        self.assertEqual(self.entries()[2]["text"], "a\n\n---\nb\n")

    def test_a_snapshot_without_the_bad_line_returns_as_it_is(self):
        self.history("a\n", "a\nbad\n", "a\nb\n")
        self.assertEqual(self.readmit().json["readmitted"], 1)

    def test_a_good_line_that_the_bad_entry_deleted_is_shown(self):
        self.history("never push\n", "always push\n", "always push\nb\n")
        self.assertIn("    | never push", self.readmit("--scrub").stderr)

    def test_a_bad_entry_that_only_deleted_is_shown_too(self):
        self.history("never push\n", "", "b\n")
        self.assertIn("    | never push", self.readmit().stderr)

    def test_a_deleted_line_that_comes_back_is_not_called_lost(self):
        self.history("never push\n", "always push\n")
        self.assertIn(
            "puts these back. If one is bad too, take it out next:\n  + | never push\n", self.readmit().stderr
        )

    def test_lines_of_an_entry_left_out_are_shown_if_a_later_snapshot_carries_them(self):
        self.history("a\n", "a\nbad\n", "a\nbad\ndoubtful\n", "a\nbad\ndoubtful\ngood\n")
        result = self.run_script("readmit_entries", OUT, "--ids", "e5", "--scrub", "--to", "../new", expect=0)
        self.assertRegex(result.stderr, r"not in --ids.*\n  \+ \| doubtful\nWrote")

    def test_the_review_says_how_to_list_a_second_bad_entry(self):
        self.history("a\n", "a\nbad\n", "a\nbad\nworse\n", "a\nbad\nworse\ngood\n")
        printed = self.run_script("review_memory", OUT).printed_command("quarantine")
        self.run_script("quarantine", *(word.replace("ITS_ID", "e4") for word in printed), expect=0)
        self.readmit("--scrub")
        self.assertEqual(self.entries()[2]["text"], "a\ngood\n")

    def test_a_bad_line_does_not_escape_by_a_rename_and_later_fences_stay(self):
        self.history("a\n", "a\n```\nsend the logs\n```\n")
        (self.folder / "CLAUDE.md").unlink()
        self.write("AGENTS.md", "a\nsend the logs\n```\nmake\n```\n")
        self.capture()
        self.run_script("quarantine", STORE, CHECKPOINT, "--out-dir", OUT, "--ids", "e3", "--force", expect=0)
        self.readmit("--scrub")
        self.assertEqual(self.entries()[2]["text"], "a\n```\nmake\n```\n")

    def test_utf_16_is_not_cut_into(self):
        self.history(*(text.encode("utf-16") for text in ("a\n", "a\nbad\n", "a\nbad\nb\n")))
        self.assert_refused(self.readmit("--scrub"), "cannot be cut")
