"""The model against what the real client did. tests/client/test_permissions.py checks the record itself."""

import os
import random
import shutil
import time
from unittest import mock

import permission_cases
from permission_cases import LETTERS, RECORD, Stage
from support import ScriptTest

from open_duo.claude_code import CLIENT_VERSION, dead_rules, permissions, rules, settings, swallowed_allows


class InProcess(ScriptTest):
    def setUp(self):
        super().setUp()
        self.stage_root = self.root / "stage"
        patch = mock.patch.dict(os.environ, {"HOME": str(self.stage_root / "home")}, clear=True)
        patch.start()
        self.addCleanup(patch.stop)

    def load(self, setup):
        shutil.rmtree(self.stage_root, ignore_errors=True)
        stage = Stage(self.stage_root, self.stage_root / "managed", setup)
        (stage.project / ".git").mkdir()
        return stage, settings.load(str(stage.cwd), str(stage.managed))


class Observed(InProcess):
    def test_the_model_answers_as_the_client_did(self):
        for table, setup, _, expected in permission_cases.columns():
            with self.subTest(table=table["name"], setup=setup):
                stage, loaded = self.load(setup)
                verdicts = [permissions.judge(loaded, *call, str(stage.cwd), stage.mode) for call in stage.calls(table)]
                found = [LETTERS[verdict.outcome] for verdict in verdicts]
                self.assertEqual(permission_cases.differences(table, expected, found), [])

    def test_no_known_difference_is_a_false_runs_and_they_are_few(self):
        pairs = [pair for *_, observed, said in permission_cases.columns() for pair in zip(observed, said)]
        self.assertEqual([pair for pair in pairs if pair[1] == "r" != pair[0]], [])
        self.assertLess(sum(observed != said for observed, said in pairs), len(pairs) * 0.03)

    def test_the_record_is_of_the_client_that_the_script_names(self):
        self.assertEqual(RECORD["client_version"], CLIENT_VERSION)


class Mutated(InProcess):
    SEED, ROUNDS = 5, 4000
    MODES = ("default", "acceptEdits", "auto", "bypassPermissions")
    PIECES = [
        *"'\"`$(){}[]<>|&;\\*?!#~=:/ \n\t\0\udc80é",
        "$(",
        "<<",
        "&&",
        "..",
        "**",
        ":*",
        "done",
        "[[",
        "$X",
        "cd ",
    ]

    def mutate(self, text, chance):
        for _ in range(chance.randint(1, 4)):
            start = chance.randint(0, len(text))
            end = start + chance.choice((0, 0, 1, 5))
            text = text[:start] + chance.choice([*self.PIECES, "", text[:start]]) + text[end:]
        return text

    def test_any_text_gets_a_decision_and_any_rule_a_check(self):
        chance = random.Random(self.SEED)
        stage, loaded = self.load({"settings": {}})
        calls = [call for table in RECORD["tables"] for call in stage.calls(table) if call[0] in rules.MAIN_INPUT]
        lists = [
            (name, text)
            for _, setup, *_ in permission_cases.columns()
            for document in setup["settings"].values()
            if isinstance(document, dict)
            for name, entries in document.get("permissions", {}).items()
            if name in rules.LISTS and isinstance(entries, list)
            for text in entries
            if isinstance(text, str)
        ]
        lists = sorted(set(lists))
        outcomes = set()
        for _ in range(self.ROUNDS):
            tool, tool_input = chance.choice(calls)
            key = rules.MAIN_INPUT[tool]
            mutated = {key: self.mutate(tool_input.get(key, ""), chance)}
            chosen = [(name, self.mutate(text, chance)) for name, text in chance.sample(lists, 3)]
            loaded.rules = [rules.Rule(text, name, "file", str(stage.project)) for name, text in chosen]
            with self.subTest(tool=tool, input=mutated, rules=chosen):
                started = time.process_time()
                outcomes.add(
                    permissions.judge(loaded, tool, mutated, str(stage.cwd), chance.choice(self.MODES)).outcome
                )
                dead_rules.find(loaded)
                swallowed_allows.find(loaded)
                self.assertLess(time.process_time() - started, 2)
        self.assertEqual(outcomes, set(LETTERS))
