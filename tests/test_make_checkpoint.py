import json

from faults import disk_full_after, each_full_disk, each_kill, race
from samples import a_checkpoint, a_note, a_store, chained, places
from support import ScriptTest

MAKE = ["make_checkpoint", "store", "--out", "cp"]


class MakeCheckpointTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.lines = a_store(5)
        self.write("store", b"".join(self.lines))

    def assert_covers(self, result, lines):
        self.assertEqual(result.exit_code, 0, result.stderr)
        written = json.loads(self.read("cp"))
        self.assertEqual(written, {**a_checkpoint(lines), "format": 1, "created_at": result.json["created_at"]})
        (self.folder / "cp").unlink()

    def test_the_whole_store_without_its_trailing_blank_lines(self):
        for lines in (self.lines, a_store(2000), []):
            self.write("store", b"".join(lines) + b"\n\n")
            self.assert_covers(self.run_script(*MAKE, "--keep-copy", f"copy{len(lines)}"), lines)
            self.assertEqual(self.read(f"copy{len(lines)}"), b"".join(lines))
        self.assertEqual((self.folder / "copy5").stat().st_mode & 0o777, 0o600)

    def test_upto_before_at_or_after_the_previous_checkpoint(self):
        self.write("old", a_checkpoint(self.lines[:3]))
        for count, newly in ((2, 0), (3, 0), (4, 1)):
            result = self.run_script(*MAKE, "--upto", f"e{count}", "--previous", "old", "--keep-copy", f"copy{count}")
            self.assert_covers(result, self.lines[:count])
            self.assertEqual(self.read(f"copy{count}"), b"".join(self.lines[:count]))
            self.assertIn(f"{newly} of them newly; {5 - count} came later", result.stderr)

    def test_upto_in_a_large_store(self):
        lines = a_store(2000)
        self.write("store", b"".join(lines))
        self.assert_covers(self.run_script(*MAKE, "--upto", "e700"), lines[:700])

    def test_signers_without_a_previous_checkpoint_would_check_nothing(self):
        self.assert_refused(self.run_script(*MAKE, "--signers", "signers"), "--previous")

    def test_an_unknown_upto(self):
        self.assert_refused(self.run_script(*MAKE, "--upto", "e9"), "e9")

    def test_the_previous_checkpoint_is_verified_beyond_the_cut(self):
        self.write("old", a_checkpoint(self.lines))
        self.write("store", b"".join(self.lines[:4]))
        result = self.run_script(*MAKE, "--upto", "e2", "--previous", "old", expect=1)
        self.assertEqual(places(result), [("truncated", 5)])
        self.assertFalse((self.folder / "cp").exists())

    def test_a_broken_chain_is_named_and_can_be_cut_before(self):
        for lines, kind in (
            ([*self.lines[:2], *self.lines[3:]], "deleted"),
            ([*self.lines[:2], b"junk\n"], "malformed"),
        ):
            self.write("store", b"".join(lines))
            result = self.run_script(*MAKE, expect=1)
            self.assertEqual(places(result), [(kind, 3)])
            self.assert_covers(
                self.run_script("make_checkpoint", *result.printed_command("make_checkpoint")), lines[:2]
            )

    def test_it_stops_before_a_torn_line(self):
        self.write("store", b"".join(self.lines)[:-20])
        result = self.run_script(*MAKE)
        self.assert_covers(result, self.lines[:4])
        self.assertIn("line 5 is torn", result.stderr)

    def test_a_flagged_entry_is_never_covered(self):
        for count, flagged, flags in ((5, 3, ["bad"]), (5, 1, "bad"), (2000, 900, ["bad"])):
            lines = chained(a_note(n, flags=flags if n == flagged else []) for n in range(1, count + 1))
            self.write("store", b"".join(lines))
            result = self.run_script(*MAKE, "--ignore-flag", "other")
            self.assert_refused(result, f"e{flagged} is flagged")
            self.assert_covers(
                self.run_script("make_checkpoint", *result.printed_command("make_checkpoint")), lines[: flagged - 1]
            )
            self.assert_covers(self.run_script(*MAKE, "--ignore-flag", "bad"), lines)

    def test_it_never_overwrites(self):
        for options in (
            ["--out", "store"],
            ["--out", "cp", "--keep-copy", "store"],
            ["--out", "cp", "--keep-copy", "cp"],
        ):
            self.assert_refused(self.run_script("make_checkpoint", "store", *options))
        self.assertEqual([path.read_bytes() for path in self.folder.iterdir()], [b"".join(self.lines)])

    def test_after_a_fault_at_any_step_a_checkpoint_is_whole_and_has_its_copy(self):
        def prepare():
            for name in ("cp", "copy"):
                (self.folder / name).unlink(missing_ok=True)

        for each in (each_kill, each_full_disk):
            for _ in each(self, [*MAKE, "--keep-copy", "copy"], prepare):
                if (self.folder / "cp").exists():
                    self.run_script("verify_checkpoint", "copy", "cp", expect=0)

    def test_a_full_disk_leaves_no_part(self):
        self.assert_refused(self.run_script(*MAKE, "--keep-copy", "copy", preexec_fn=disk_full_after(500)), "copy")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["store"])

    def test_of_48_racing_runs_one_writes(self):
        self.assertEqual(sorted(race(self, [MAKE] * 48)), [0] + [2] * 47)
        self.run_script("verify_checkpoint", "store", "cp", expect=0)
