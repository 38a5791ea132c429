import json
import random

from faults import memory_cap
from samples import ZEROS, a_checkpoint, a_note, a_store, canonical, chained, head_of, places, sha256
from support import ROOT, ScriptTest

BOM = b"\xef\xbb\xbf"
VECTOR_HASH = "70538b49c5c26834b922e24323470f1686726a45d9154cc0d7a22088bbd30c43"
VECTOR_PREFIX = "23463c76ed7ce137fe54053e1a70c0c1d80cbfe49d5c668a9c3f9514e3b99975"


class VerifyTest(ScriptTest):
    def verify(self, lines, covered=None, **options):
        """`covered` is the lines that were checkpointed, or the checkpoint itself."""
        self.write("store", b"".join(lines))
        covered = a_store(5) if covered is None else covered
        self.write("cp", covered if isinstance(covered, dict) else a_checkpoint(covered))
        return self.run_script("verify_checkpoint", "store", "cp", **options)

    def assert_verified(self, result, appended=0, chain_ok=True):
        self.assertEqual(result.exit_code, 0, result.stderr)
        self.assertEqual((result.json["appended"], result.json["appended_chain_ok"]), (appended, chain_ok))

    def assert_tampered(self, result, kind, line):
        self.assertEqual((result.exit_code, result.json["verdict"], places(result)), (1, "TAMPERED", [(kind, line)]))

    def test_the_whole_report(self):
        result = self.verify(a_store(7), {**a_checkpoint(a_store(5)), "created_at": "2027-01-02T03:04:05Z"})
        expected = {"verdict": "VERIFIED", "entry_count": 5, "appended": 2, "appended_chain_ok": True, "findings": []}
        self.assertEqual(result.json, {**expected, "authentication": "none", "signer": None})
        for words in ("2027-01-02T03:04:05Z", "5 entries", "2 came later"):
            self.assertIn(words, result.stderr)

    def test_an_empty_store(self):
        self.assert_verified(self.verify([], []))
        self.assert_verified(self.verify(a_store(2), []), appended=2)

    def test_one_of_each_finding(self):
        s = a_store(5)
        forged = chained([a_note(1), a_note(2), a_note(3, text="forged"), a_note(4), a_note(5)])
        for lines, kind, line in (
            ([*s[:2], s[2].replace(b"chat", b"boss"), *s[3:]], "rewritten", 3),
            ([*s[:2], *s[3:]], "deleted", 3),
            ([s[0], s[2], s[1], *s[3:]], "reordered", 2),
            ([*s[:2], forged[2], *s[2:]], "inserted", 3),
            (s[:3], "truncated", 4),
            ([*s[:4], s[4][:40]], "truncated", 5),
            ([], "truncated", 1),
            ([*s[:2], b"junk\n", *s[3:]], "malformed", 3),
            ([*s[:2], s[2].replace(b'{"flags"', b'{"id":"e9","flags"'), *s[3:]], "malformed", 3),
            ([*s[:2], s[2].replace(b"chat", b"\\ud800"), *s[3:]], "malformed", 3),
            (forged, "rechained", None),
            ([*s[:4], s[4].replace(b',"', b', "')], "reformatted", None),
        ):
            with self.subTest(kind=kind, line=line):
                self.assert_tampered(self.verify(lines), kind, line)

    def test_each_of_the_checkpoints_three_values_is_checked(self):
        for change in ({"entry_count": 4}, {"head_hash": "1" * 64}, {"prefix_sha256": "1" * 64}):
            self.assertEqual(self.verify(a_store(5), {**a_checkpoint(a_store(5)), **change}).exit_code, 1)

    def test_links_are_checked_even_if_the_checkpoint_matches_the_bytes(self):
        s = a_store(5)
        for lines in ([s[0], s[1].replace(b"chat", b"boss"), s[2]], [s[0], s[2], s[3]], s[1:]):
            self.assertEqual(self.verify(lines, lines).exit_code, 1)

    def test_a_checkout_or_editor_is_named_as_the_cause(self):
        crlf = [line.replace(b"\n", b"\r\n") for line in a_store(7)]
        for lines, covered, cause in (
            (crlf, None, "LF line ends became CRLF"),
            ([BOM, *a_store(5)], None, "a BOM was added"),
            ([BOM, *crlf], None, "a BOM was added and LF line ends became CRLF"),
            (a_store(5), crlf[:5], "CRLF line ends became LF"),
        ):
            result = self.verify(lines, covered)
            self.assert_tampered(result, "reformatted", None)
            self.assertIn(f"but {cause};", result.stderr)

    def test_utf_16_or_cr_line_ends_are_named(self):
        store = b"".join(a_store(5))
        for data, cause in ((store.decode().encode("utf-16"), "UTF-16"), (store.replace(b"\n", b"\r"), "CR alone")):
            self.assertIn(cause, self.verify([data], expect=1).stderr)

    def test_other_writers_verify(self):
        notes = [a_note(number) for number in range(1, 4)]
        spaced = [json.dumps(dict(reversed(json.loads(line).items()))).encode() + b"\r\n" for line in a_store(3)]
        for name, lines in {
            "empty start": chained(notes, prev=""),
            "named start": chained(notes, prev="GENESIS"),
            "escaped": chained(notes, ensure_ascii=True),
            "other fields": chained([{"n": 1.5, "deep": {"a": [None]}}, {}]),
            "spaced, BOM, blank lines": [BOM + spaced[0], b" \r\n", *spaced[1:]],
        }.items():
            with self.subTest(name):
                self.assert_verified(self.verify([*lines, b"\n"], lines))

    def test_a_chain_cannot_start_again_in_the_middle(self):
        lines = [*a_store(2), *chained([a_note(3)], prev="GENESIS")]
        self.assertEqual(self.verify(lines, lines).exit_code, 1)

    def test_a_missing_final_newline_is_hashed_as_if_there(self):
        self.assert_verified(self.verify([b"".join(a_store(5))[:-1]]))

    def test_nothing_after_the_checkpoint_changes_the_verdict(self):
        for tail, words in ((b'{"id":"e6', "is torn"), (b"\xff\x00\n", "breaks"), (a_store(1)[0], "breaks")):
            result = self.verify([*a_store(5), tail])
            self.assert_verified(result, appended=1, chain_ok=False)
            self.assertIn(f"line 6 {words}", result.stderr)

    def test_separate_changes_are_separate_findings(self):
        s = a_store(20)
        lines = [s[0], s[1].replace(b"chat", b"boss"), *s[2:5], *s[6:10], s[11], s[10], *s[12:16], b"junk\n", *s[16:]]
        expected = [("rewritten", 2), ("deleted", 6), ("reordered", 10), ("malformed", 16)]
        self.assertEqual(places(self.verify(lines, s)), expected)

    def test_only_the_first_100_are_listed(self):
        result = self.verify([line.replace(b"chat", b"boss") for line in a_store(150)], a_store(150))
        self.assertEqual(places(result), [("rewritten", line) for line in range(1, 101)])
        self.assertLess(len(result.stderr.splitlines()), 20)

    def test_a_large_store_is_checked_and_diagnosed_on_workers(self):
        s = a_store(12_000)
        self.assert_verified(self.verify(s, s[:11_000]), appended=1000)
        at = random.Random(1).randrange(1000, 9000)
        for lines, kind in (
            ([*s[:at], s[at].replace(b"chat", b"boss"), *s[at + 1 :]], "rewritten"),
            ([*s[:at], *s[at + 1 :]], "deleted"),
            ([*s[:at], s[10_000], *s[at + 1 : 10_000], s[at], *s[10_001:]], "reordered"),
        ):
            self.assert_tampered(self.verify(lines, s[:11_000]), kind, at + 1)

    def test_a_10_mb_line_of_escapes_verifies(self):
        lines = chained([a_note(1), a_note(2, text='"\n' * 2_500_000), a_note(3)])
        self.assert_verified(self.verify(lines, lines, preexec_fn=memory_cap(600)))

    def test_a_line_past_the_limit_is_refused_inside_and_reported_after(self):
        self.write("cp", a_checkpoint(a_store(5)))
        for count in (3, 5):
            with self.write("store", b"".join(a_store(count))).open("ab") as store:
                store.truncate(200_000_000)
            result = self.run_script("verify_checkpoint", "store", "cp", preexec_fn=memory_cap(600))
            self.assertEqual(result.exit_code, 0 if count == 5 else 2)
            self.assertIn("16 MiB", result.stderr)

    def test_nesting_past_the_limit_is_malformed(self):
        def nested(depth):
            return chained([a_note(1, deep=json.loads("[" * (depth - 1) + "]" * (depth - 1)))])

        self.assert_verified(self.verify(nested(64), nested(64)))
        self.assert_tampered(self.verify(nested(65), nested(65)), "malformed", 1)
        self.assert_tampered(self.verify([b"[" * 100_000 + b"\n"], a_store(1)), "malformed", 1)

    def test_bad_checkpoints_are_refused(self):
        for change in ({"entry_count": -1}, {"entry_count": True}, {"head_hash": "abc"}, {"format": 2}):
            self.assert_refused(self.verify(a_store(5), {**a_checkpoint(a_store(5)), **change}), "cp:", *change)

    def test_swapped_arguments_are_named(self):
        for count in (1, 5):
            self.verify(a_store(count))
            self.assert_refused(self.run_script("verify_checkpoint", "cp", "store"), "swapped")

    def test_the_documented_vector(self):
        """The digests were worked out with sha256sum."""
        entry = {"id": "e1", "text": 'café "x"\n', "source": "chat", "ts": "2027-01-04T09:30:00Z", "flags": []}
        line = canonical({**entry, "prev_hash": ZEROS, "hash": VECTOR_HASH}) + b"\n"
        self.assert_verified(
            self.verify([line], {"entry_count": 1, "head_hash": VECTOR_HASH, "prefix_sha256": VECTOR_PREFIX})
        )
        page = (ROOT / "docs/formats.md").read_text("utf-8")
        for text in (line.decode(), head_of(line), sha256(line)):
            self.assertIn(text, page)
