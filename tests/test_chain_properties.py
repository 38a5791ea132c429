"""Seeded properties of verification. They call the modules, since each needs thousands of runs."""

import json
import os
import random
import unittest
from unittest import mock

from samples import a_checkpoint, a_note, a_store, canonical, chained, head_of
from support import ScriptTest

from open_duo import chain, common, runs, scan
from open_duo.checkpoint import Checkpoint
from open_duo.verify import Verification


class ChainTest(ScriptTest):
    def verify(self, lines, covered):
        with self.write("store", b"".join(lines)).open("rb") as store:
            trusted = Checkpoint(a_checkpoint(covered), "cp")
            return Verification(scan.Scan(store, "store"), trusted, None, None).as_json()

    def findings(self, lines, covered):
        return [(finding["kind"], finding["line"]) for finding in self.verify(lines, covered)["findings"]]


class OneChangeOneFindingTest(ChainTest):
    """Every position of an 8-entry prefix, with and without later entries."""

    COUNT = 8

    def positions(self):
        for tail in (0, 3):
            store = a_store(self.COUNT + tail)
            for index in range(self.COUNT):
                yield store, index, index == self.COUNT - 1 and not tail

    def check(self, store, lines, *expected):
        self.assertIn(
            self.findings(lines, store[: self.COUNT]), [[finding] for finding in expected], (len(store), expected)
        )

    def test_a_changed_field(self):
        for store, i, _ in self.positions():
            for change in (
                {"text": "x"},
                {"id": "x"},
                {"hash": "1" * 64},
                {"prev_hash": "1" * 64},
                {"prev_hash": "x"},
                {"text": "x", "hash": "1" * 64},
            ):
                line = canonical({**json.loads(store[i]), **change}) + b"\n"
                self.check(store, [*store[:i], line, *store[i + 1 :]], ("rewritten", i + 1))

    def test_a_changed_entry_hashed_anew(self):
        for store, i, at_end in self.positions():
            forged = chained([a_note(i + 1, text="x")], json.loads(store[i])["prev_hash"])
            self.check(
                store, [*store[:i], *forged, *store[i + 1 :]], ("rechained", None) if at_end else ("rewritten", i + 1)
            )

    def test_an_entry_replaced_by_another_stores(self):
        for store, i, _ in self.positions():
            foreign = chained([a_note(i + 1)], "2" * 64)
            self.check(store, [*store[:i], *foreign, *store[i + 1 :]], ("rewritten", i + 1))

    def test_a_deleted_line(self):
        for store, i, at_end in self.positions():
            self.check(store, [*store[:i], *store[i + 1 :]], ("truncated" if at_end else "deleted", i + 1))

    def test_a_deleted_line_among_other_writers_ids(self):
        store = chained(a_note(1, id=name) for name in "abcdefghij")
        for i in range(self.COUNT):
            self.check(store, [*store[:i], *store[i + 1 :]], ("deleted", i + 1))

    def test_junk_added_or_in_place_of_a_line(self):
        for store, i, _ in self.positions():
            for rest in (store[i:], store[i + 1 :]):
                self.check(store, [*store[:i], b"junk\n", *rest], ("malformed", i + 1))

    def test_an_inserted_entry(self):
        for store, i, _ in self.positions():
            prev = json.loads(store[i])["prev_hash"]
            for line in (
                *chained([a_note(99)], prev),
                *chained([a_note(99)], "2" * 64),
                store[i].replace(b"chat", b"x"),
            ):
                self.check(store, [*store[:i], line, *store[i:]], ("inserted", i + 1))

    def test_a_copied_line(self):
        for store, i, _ in self.positions():
            for j in range(self.COUNT):
                if i == j == self.COUNT - 1:
                    continue  # that is an appended line
                self.check(store, [*store[:i], store[j], *store[i:]], ("inserted", i + 1 + (i == j)))

    def test_a_line_replaced_by_a_copy_of_an_earlier_one(self):
        for store, i, _ in self.positions():
            for j in range(i - 1):
                self.check(store, [*store[:i], store[j], *store[i + 1 :]], ("rewritten", i + 1))

    def test_a_copy_of_a_later_entry(self):
        store = a_store(self.COUNT + 3)
        for i in range(self.COUNT):
            self.check(store, [*store[:i], store[self.COUNT], *store[i:]], ("inserted", i + 1))

    def test_a_broken_link_is_found_even_if_the_checkpoint_matches_the_bytes(self):
        store = a_store(20)
        for i in range(19):
            lines = [*store[:i], *store[i + 1 :]]
            self.assertEqual(self.verify(lines, lines)["verdict"], "TAMPERED", i)

    def test_a_swap_or_a_move(self):
        for store, i, _ in self.positions():
            for j in range(i + 1, self.COUNT):
                swapped = list(store)
                swapped[i], swapped[j] = store[j], store[i]
                later = [*store[:i], *store[i + 1 : j + 1], store[i], *store[j + 1 :]]
                earlier = [*store[:i], store[j], *store[i:j], *store[j + 1 :]]
                for lines in (swapped, later, earlier):
                    self.check(store, lines, ("reordered", i + 1))

    def test_any_changed_byte_is_tampered(self):
        rng, covered = random.Random(2), a_store(3)
        data, tail = b"".join(covered), a_store(4)[3]
        for at, byte in enumerate(data):
            changed = data[:at] + bytes([rng.choice([b for b in b' \n\r\x00\xffA0"\\' if b != byte])]) + data[at + 1 :]
            self.assertEqual(self.verify([changed, tail * (at % 2)], covered)["verdict"], "TAMPERED", at)


class SmallBlocksTest(OneChangeOneFindingTest):
    """The same, with every change at or beside a boundary between blocks, and blocks on the fast path."""

    def setUp(self):
        super().setUp()
        for patch in (
            mock.patch.object(scan, "BLOCK_BYTES", 1000),
            mock.patch.object(runs, "SLICED_BLOCK_BYTES", range(9999)),
        ):
            patch.start()
            self.addCleanup(patch.stop)


def line_by_line(block):
    """What the general path alone makes of a block."""
    entries = [chain.Entry(line) for line in block.split(b"\n") if not chain.is_blank(line)]
    linked = all(later.prev_hash == earlier.hash for earlier, later in zip(entries, entries[1:]))
    if not (entries and linked and all(entry.sound for entry in entries)):
        return None
    flagged = [(position, entry.id, entry.flags) for position, entry in enumerate(entries, 1) if entry.flags]
    return len(entries), entries[0].prev_hash, entries[-1].hash, flagged


class FastPathTest(unittest.TestCase):
    PIECES = [
        b"\\u0041",
        b"\\/",
        b"\\u000a",
        b"\\",
        b'"',
        b"\xff",
        b"\xed\xa0\x80",
        b"\xc0\x80",
        b"\t",
        b"\r",
        b" ",
        b"\n",
    ]
    PIECES += [b'"id":"x",', b'","text":"', b"0", b"-", b'"f"', b"\\n", b"\x7f", b"\x1f", b"}", b".0", "é".encode()]

    def test_it_accepts_only_what_the_general_path_accepts(self):
        """Each mutated line is hashed as the fast path would slice it, so that only its grammar can object."""
        rng, accepted = random.Random(3), 0
        with mock.patch.object(runs, "SLICED_BLOCK_BYTES", range(9999)):
            for _ in range(4000):
                extra = rng.choice([{}, {"n": 10, "tags": ["a", "b"]}, {"capture": {"mode": 420, "ok": True}}])
                first = chained([a_note(1, **extra)])[0]
                content = canonical(a_note(rng.randrange(2, 9), **extra))
                at = rng.randrange(len(content))
                content = content[:at] + rng.choice(self.PIECES) + content[at + rng.randrange(2) :]
                prev = head_of(first).encode()
                digest = chain.entry_hash(prev.decode(), content).encode()
                line = content.replace(b'"id":', b'"hash":"%b","id":' % digest, 1)
                block = first + line.replace(b'"source":', b'"prev_hash":"%b","source":' % prev, 1) + b"\n"
                if run := runs.check_block(block):
                    accepted += 1
                    self.assertEqual((run[0], *run[2:]), line_by_line(block), block)
        self.assertGreater(accepted, 100)

    def test_a_key_is_never_taken_for_an_expression(self):
        for key in ("a(", "a.", "é"):
            for extra in ({key: 1}, {"inner": {key: 1}}):
                block = b"".join(chained(a_note(n, **extra) for n in range(300)))
                self.assertEqual(runs.check_block(block)[0], 300)

    def test_canonical_lines_are_not_parsed(self):
        block = b"".join(a_store(300))
        with mock.patch.object(chain, "Entry", wraps=chain.Entry) as parsed:
            self.assertEqual(runs.check_block(block)[:2], (300, 300))
        self.assertEqual(parsed.call_count, 1)


@unittest.skipUnless(hasattr(os, "fork") and os.cpu_count() > 1, "needs two cores")
class WorkersTest(ChainTest):
    def setUp(self):
        super().setUp()
        for name, value in (("BLOCK_BYTES", 1000), ("PARALLEL_FROM_BYTES", 0)):
            patch = mock.patch.object(scan, name, value)
            patch.start()
            self.addCleanup(patch.stop)
        self.store = a_store(60)

    def test_damage_at_any_boundary_between_processes(self):
        for i in range(0, 59, 2):
            self.assertEqual(self.findings([*self.store[:i], *self.store[i + 1 :]], self.store), [("deleted", i + 1)])

    def test_a_worker_that_dies_is_never_verified(self):
        with (
            mock.patch.object(runs, "check_block", lambda *_: os._exit(0)),
            self.assertRaisesRegex(common.Error, "died"),
        ):
            self.verify(self.store, self.store)

    def test_where_no_process_can_start_one_does_it_all(self):
        with mock.patch.object(os, "fork", side_effect=BlockingIOError) as fork:
            self.assertEqual(self.verify(self.store, self.store)["verdict"], "VERIFIED")
        fork.assert_called()
