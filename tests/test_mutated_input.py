"""No mutated input ends in a crash. Set OPEN_DUO_MUTATIONS to run more than the quick, seeded few."""

import contextlib
import importlib
import json
import os
import random
import shutil
import sys
from unittest import mock

from memory_support import CHECKPOINT, PROJECT, STORE, MemoryTest
from samples import a_checkpoint, chained, sha256
from support import FIXTURES

from open_duo import cli, common

ROUNDS = int(os.environ.get("OPEN_DUO_MUTATIONS", 60))
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    10**40,
    1.5,
    "",
    " ",
    "*",
    "\0",
    "/",
    "..",
    "e1",
    "-x",
    "é\n",
    "0" * 64,
    [],
    {},
    [[]],
    [{}],
    [1],
]
ODD_VALUES += ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:60Z", "file", "link", "places", "digest", "x" * 5000]
ODD_BYTES = [
    b"",
    b"\n",
    b"\r",
    b"\0",
    b'"',
    b"\\",
    b"\xff",
    b"\\ud800",
    b"{",
    b"]",
    b",",
    b"1e999",
    b"9" * 5000,
    b"\xef\xbb\xbf",
    b"@",
    b"#",
]


def mutate_value(rng, value):
    if isinstance(value, (dict, list)) and value and rng.random() < 0.9:
        value = value.copy()
        key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
        if rng.random() < 0.15:
            del value[key]
        else:
            value[key] = mutate_value(rng, value[key])
        return value
    return rng.choice(ODD_VALUES)


def mutate_bytes(rng, data):
    at = rng.randrange(len(data) + 1)
    return data[:at] + rng.choice(ODD_BYTES) + data[at + rng.choice([0, 1, 1, 40, len(data)]) :]


def mutate_json(rng, data):
    return mutate_bytes(rng, data) if rng.random() < 0.3 else json.dumps(mutate_value(rng, json.loads(data))).encode()


class MutationTest(MemoryTest):
    """Each script's main() runs in this process, where a crash is an exception and a run takes a millisecond."""

    def setUp(self):
        super().setUp()
        self.rng, self.outcomes = random.Random(ROUNDS), set()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        stack.enter_context(mock.patch.dict(os.environ, self.env, clear=True))
        stack.enter_context(mock.patch.object(cli, "_write_all", lambda descriptor, text: text.encode()))
        stack.enter_context(mock.patch.object(os, "fsync"))

    def main(self, script, *arguments):
        with mock.patch.object(sys, "argv", [script, *arguments]):
            try:
                self.outcomes.add(importlib.import_module(script).main())
            except (common.Error, OSError):
                self.outcomes.add(2)

    def test_the_deadlock_files(self):
        shutil.copytree(FIXTURES / "deadlock", self.folder, dirs_exist_ok=True)
        diff = [
            "contract_diff",
            "--contract",
            "contract.json",
            "--policy",
            "policy_contradictory.json",
            "--grants",
            "grants.json",
        ]
        check = [
            "check_mandate",
            "--request",
            "diff.json",
            "--mandate",
            "mandate.json",
            "--used-nonces",
            "used_nonces.txt",
        ]
        self.write("diff.json", self.run_script(*diff).stdout)
        for run in (diff, check, ["review_request", "diff.json"]):
            for name in (word for word in run if "." in word):
                original = self.read(name)
                for _ in range(ROUNDS):
                    self.write(name, (mutate_json if name.endswith(".json") else mutate_bytes)(self.rng, original))
                    self.main(*run)
                self.write(name, original)
        self.assertLessEqual({0, 2, 3}, self.outcomes)

    def test_stores_checkpoints_memory_files_and_quarantine_folders(self):
        text = b"# Notes\n@docs/a.md and @package.json\n```\n@b.md\n```\n"
        self.write("package.json", "{}")
        (self.folder / "AGENTS.md").symlink_to("CLAUDE.md")
        for line in (b"", b"bad\n", b"bad\n\xe9\n"):
            self.write("CLAUDE.md", text + line)
            self.capture()
        contents = [{key: value for key, value in entry.items() if "hash" not in key} for entry in self.entries()]
        for _ in range(ROUNDS):
            for path in ("../out", "../kept"):
                shutil.rmtree(path, ignore_errors=True)
            # Mostly a sound chain of odd entries, which reaches further than a broken one.
            odd = [mutate_value(self.rng, content) if self.rng.random() < 0.3 else content for content in contents]
            lines = chained(content for content in odd if isinstance(content, dict))
            store, checkpoint = b"".join(lines), json.dumps(a_checkpoint(lines[: self.rng.choice([1, 4, 4])])).encode()
            self.write(STORE, mutate_bytes(self.rng, store) if self.rng.random() < 0.3 else store)
            self.write(CHECKPOINT, mutate_json(self.rng, checkpoint) if self.rng.random() < 0.1 else checkpoint)
            self.write("CLAUDE.md", mutate_bytes(self.rng, text))
            self.main("verify_checkpoint", STORE, CHECKPOINT)
            self.main("review_memory", STORE, *self.rng.choice([[], ["--grep", "bad"], ["--since", CHECKPOINT]]))
            self.main("review_memory", *PROJECT)
            self.main("restore_memory", STORE, CHECKPOINT, *PROJECT, "--apply", "--out-dir", "../kept")
            self.main("quarantine", STORE, CHECKPOINT, "--out-dir", "../out", "--ids", "e5")
            if os.path.exists("../out"):
                self.damage_quarantine()
                self.main("review_memory", "../out")
                self.main("readmit_entries", "../out", "--ids", "..", "--scrub", "--to", "../out/new")
                self.main("make_checkpoint", STORE, "--out", "../out/cp")
            self.main("capture_memory", STORE, *PROJECT)
            self.main("append_entry", STORE, "--text", "x")
        self.assertLessEqual({0, 1, 2}, self.outcomes)

    def damage_quarantine(self):
        bundle = json.loads(self.read("../out/clean_bundle.json"))
        if self.rng.random() < 0.3:
            first, rest = self.read("../out/quarantine.jsonl").split(b"\n", 1)
            records = self.write("../out/quarantine.jsonl", mutate_json(self.rng, first) + b"\n" + rest).read_bytes()
            bundle["sha256"]["quarantine.jsonl"] = sha256(records)
        self.write(
            "../out/clean_bundle.json",
            json.dumps(mutate_value(self.rng, bundle) if self.rng.random() < 0.3 else bundle),
        )
