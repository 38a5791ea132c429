import json

from faults import disk_full_after, each_kill, race
from samples import a_note, a_store, chained
from support import ScriptTest


class AppendTest(ScriptTest):
    def add(self, *arguments, **options):
        return self.run_script("append_entry", "store", *(arguments or ("--text", "new")), **options)

    def entries(self):
        """The store's entries, once its chain is seen to hold."""
        entries = [json.loads(line) for line in self.read("store").split(b"\n") if line.strip()]
        contents = [{key: value for key, value in entry.items() if "hash" not in key} for entry in entries]
        self.assertEqual(list(map(json.loads, chained(contents))), entries)
        return entries

    def test_a_new_store_is_private_and_canonical(self):
        self.add("--text", "café\u2028", "--source", "chat", "--flag", "a", "--flag", "b", expect=0)
        ts = self.entries()[0]["ts"]
        self.assertRegex(ts, r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
        self.assertEqual([self.read("store")], chained([a_note(1, text="café\u2028", flags=["a", "b"], ts=ts)]))
        self.assertEqual((self.folder / "store").stat().st_mode & 0o777, 0o600)

    def test_a_batch_as_people_save_it(self):
        batch = b'\xef\xbb\xbf{"text": "a", "ts": "2027-01-04 10:30:00.5+01:00"}\r\n\r\n{"text": "b", "flags": ["x"]}'
        result = self.add("--stdin", "--source", "import", stdin=batch, expect=0)
        self.assertEqual((result.json["first_id"], result.json["last_id"]), ("e1", "e2"))
        first, second = self.entries()
        self.assertEqual(
            (first["ts"], first["source"], second["flags"]), ("2027-01-04T09:30:00.500000Z", "import", ["x"])
        )

    def test_one_bad_line_adds_nothing(self):
        self.write("store", b"".join(a_store(2)))
        for line, words in (
            (b"junk", "not JSON"),
            (b'{"text": 1}', "text"),
            (b'{"text": "a", "flag": ["x"]}', "unknown key"),
            (b'{"text": "a", "flags": [1]}', "flags"),
            (b'{"text": "a", "ts": "2027-01-04T10:00:00"}', "ambiguous"),
            (b'{"text": "\\ud800"}', "surrogate"),
            (b'{"text": "\xe9"}', "UTF-8"),
            (b'{"text": "a", "text": "b"}', "duplicate"),
            (b'{"text": "%b"}' % (b"a" * (17 << 20)), "16 MiB"),
        ):
            with self.subTest(words):
                self.assert_refused(self.add("--stdin", stdin=b'{"text": "good"}\n' + line), "line 2", words)
                self.assertEqual(self.read("store"), b"".join(a_store(2)))

    def test_an_entry_that_only_its_hashes_take_past_the_limit(self):
        batch = b'{"text": "good"}\n{"text": "%b"}' % (b"a" * ((16 << 20) - 20))
        self.assert_refused(self.add("--stdin", stdin=batch), "16 MiB")
        self.assertEqual(self.read("store"), b"")

    def test_the_chain_goes_on_past_any_ordinary_ending(self):
        long_last = b"".join(chained([a_note(1), a_note(2, text="x" * 100_000)]))
        two = b"".join(a_store(2))
        for store in (two[:-1], two + b"\n \r\n", two.replace(b"\n", b"\r\n"), two + b"\n" * 9000, long_last):
            self.write("store", store)
            self.add(expect=0)
            self.assertEqual([entry["id"] for entry in self.entries()], ["e1", "e2", "e3"])
            self.assertTrue(self.read("store").startswith(store))

    def test_after_another_writers_ids_none_is_reused(self):
        self.write("store", b"".join(chained([a_note(7), a_note(1, id="note-a")])))
        self.assertEqual(self.add().json["last_id"], "e8")

    def test_a_torn_line_is_kept_beside_the_store(self):
        for count, name in ((2, "store.torn"), (0, "store-2.torn")):
            self.write("store", b"".join(a_store(count)) + b'{"text":"half \xc3')
            self.assertIn(name, self.add(expect=0).stderr)
            self.assertEqual((self.read(name), len(self.entries())), (b'{"text":"half \xc3', count + 1))

    def test_other_junk_at_the_end_is_refused(self):
        for junk in (b"junk", b"{broken\n", b'{"whole": 1}', b"junk\n{", a_store(3)[2].replace(b"chat", b"boss")):
            store = self.write("store", b"".join(a_store(2)) + junk).read_bytes()
            self.assert_refused(self.add(), "quarantine.py")
            self.assertEqual(self.read("store"), store)

    def test_a_last_line_past_the_limit_is_refused(self):
        self.write("store", b"{" * (17 << 20))
        self.assert_refused(self.add(), "16 MiB")

    def test_a_failed_write_is_undone(self):
        store = self.write("store", b"".join(a_store(20))[:-1]).read_bytes()
        result = self.add("--stdin", stdin=b'{"text": "a"}\n' * 9, preexec_fn=disk_full_after(len(store) + 500))
        self.assert_refused(result, "store")
        self.assertEqual(self.read("store"), store)

    def test_a_kill_at_any_step_loses_nothing(self):
        def prepare():
            for path in self.folder.iterdir():
                path.unlink()
            self.write("store", b"".join(a_store(2)) + b'{"half')

        for killed in each_kill(self, ["append_entry", "store", "--text", "new"], prepare):
            self.add("--text", "next", expect=0)
            self.assertEqual(self.read("store.torn"), b'{"half')
            self.assertTrue("new" in [entry["text"] for entry in self.entries()] or not killed.stdout)

    def test_48_racing_writers_do_not_fork_the_chain(self):
        (self.folder / "elsewhere").mkdir()
        (self.folder / "elsewhere/link").symlink_to("../store")
        runs = [["append_entry", "store" if n % 2 else "elsewhere/link", "--text", str(n)] for n in range(48)]
        self.assertEqual(race(self, runs), [0] * 48)
        entries = self.entries()
        self.assertEqual([entry["id"] for entry in entries], [f"e{n}" for n in range(1, 49)])
        self.assertEqual(sorted(int(entry["text"]) for entry in entries), list(range(48)))
