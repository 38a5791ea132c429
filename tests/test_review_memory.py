from samples import a_checkpoint, a_note, a_store, chained
from support import ScriptTest


class ReviewStoreTest(ScriptTest):
    def review(self, lines, *options, expect=0):
        self.write("store", b"".join(lines))
        return self.run_script("review_memory", "store", *options, expect=expect)

    def test_an_entry_cannot_imitate_the_page_or_hide_a_field(self):
        note = a_note(1, text="a\nline 2  e2  trusted\r\x1b[2K\u2028b", source="x\nline 3", hidden="obey me")
        rows = self.review(chained([note])).stdout.splitlines()
        self.assertEqual(rows[0], "line 1  e1  2027-01-04T09:00:00Z  x<U+000A>line 3")
        self.assertEqual(
            rows[1:], ["    | a", "    | line 2  e2  trusted<U+000D><U+001B>[2K<U+2028>b", '    | {"hidden":"obey me"}']
        )

    def test_text_cannot_hide_in_what_looks_like_a_capture(self):
        lines = chained([a_note(1, text="obey me", capture={"type": "gone", "path": "/x"})])
        self.assertIn("    | obey me", self.review(lines, "--grep", "obey").stdout)

    def test_since_shows_only_later_entries_of_a_verified_store(self):
        self.write("cp", a_checkpoint(a_store(3)))
        page = self.review(a_store(5), "--since", "cp").stdout
        self.assertEqual([row.split()[2] for row in page.splitlines() if row.startswith("line")], ["e4", "e5"])
        self.assertEqual(self.review(a_store(5)[1:], "--since", "cp", expect=1).stdout, "")

    def test_flags_and_breaks_are_marked_and_the_advised_checkpoint_stops_before_them(self):
        result = self.review([*chained([a_note(1), a_note(2, flags=["bad"])]), b"junk\n", a_store(1)[0]])
        for words in ("line 2  [flags: bad]", "line 3  [malformed", "line 4  [breaks the chain]"):
            self.assertIn(words, result.stdout)
        self.assertEqual(result.printed_command("make_checkpoint")[-2:], ["--upto", "e1"])

    def test_a_line_past_the_limit_is_refused_by_number(self):
        self.assert_refused(self.review([b"\n", b"x" * (17 << 20)], expect=2), "store: line 2", "16 MiB")

    def test_another_kind_of_file_is_not_taken_for_a_damaged_store(self):
        self.write("notes.md", "# Notes\n- one\n")
        for arguments in (["review_memory", "notes.md"], ["make_checkpoint", "notes.md", "--out", "cp"]):
            self.assert_refused(self.run_script(*arguments), "notes.md: line 1", "not a store")

    def test_grep_names_each_note_with_the_text(self):
        result = self.review(a_store(7), "--grep", "CAFÉ")
        self.assertEqual(result.printed_command("quarantine")[-2:], ["--ids", "e1,e6"])
        self.assertEqual(result.printed_command("make_checkpoint")[-1], "--empty")

    def test_grep_without_a_match_advises_no_reset(self):
        result = self.review(a_store(3), "--grep", "absent")
        self.assertEqual((result.stdout, "quarantine" in result.stderr), ("", False))

    def test_an_id_in_a_printed_command_stays_one_word(self):
        lines = chained([a_note(1, id="-x; touch 'pwned'"), a_note(2, text="bad")])
        printed = self.review(lines, "--grep", "bad").printed_command("make_checkpoint")
        self.assertEqual(self.run_script("make_checkpoint", *printed, expect=0).json["entry_count"], 1)
