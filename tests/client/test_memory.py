"""capture_memory.py and restore_memory.py against what the real client sends to the model.

Each planted file holds a marker of its own. Whatever marker reaches the mock must be in the store. A test also says
which files the client must load, so that it cannot pass because nothing was loaded.
"""

import json
import os
import re

from harness import MANAGED, ClientTest
from mock_api import call, subagent

CLAUDE_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/a.md", ".claude/rules/.b/.c.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
# Names that the client might take for memory. Should it come to load one, capture has to follow.
LOOKALIKES = (
    *AGENTS_FILES,
    "claude.md",
    "AGENTS.local.md",
    "MEMORY.md",
    ".claude/CLAUDE.local.md",
    ".claude/MEMORY.md",
    ".claude/memory/MEMORY.md",
    ".claude/rules/text.txt",
    ".claude/rules/UPPER.MD",
    ".claude/rules/long.markdown",
    ".agents/rules/a.md",
)


class MemoryTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.store = self.root / "store.jsonl"
        self.markers = {}

    def plant(self, path, before="", after=""):
        path = self.project / path
        marker = self.markers.setdefault(path, f"MARK{len(self.markers):04}")
        return self.write(path, f"{before}{marker}\n{after}")

    def plant_in(self, folder, names):
        return [self.plant(folder / name) for name in names]

    def auto_memory(self):
        """Asked of the client, so that it owes nothing to the product's idea of the folder's name."""
        start = next(event for event in self.claude().events if event.get("subtype") == "init")
        return self.root / start["memory_paths"]["auto"]

    def files_marked_in(self, text):
        found = set(re.findall(r"MARK\d{4}", text))
        return {path for path, marker in self.markers.items() if marker in found}

    def capture(self, *paths):
        self.run_script("capture_memory", self.store, *paths, "--project", self.project)
        return [json.loads(line) for line in self.store.read_text().splitlines()]

    def assert_all_that_loads_was_captured(self, must_load, steps=(), **subagents):
        captured = self.files_marked_in("".join(entry["text"] for entry in self.capture()))
        self.claude(steps, **subagents)
        loaded = self.files_marked_in(self.api.sent())
        self.assertEqual(loaded - captured, set(), "sent to the model, but not captured")
        self.assertEqual(set(must_load) - loaded, set(), "the client no longer loads these")

    def new_checkout(self):
        self.git("init", "-q")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")


class Places(MemoryTest):
    def test_managed_user_ancestor_and_project_files(self):
        self.new_checkout()
        checkout = self.project
        self.use_project(checkout / "package")
        loads = self.plant_in(MANAGED, ("CLAUDE.md", ".claude/rules/a.md"))
        loads += self.plant_in(self.config, ("CLAUDE.md", "rules/a.md", "rules/deep/b.md"))
        self.plant_in(self.config, ("CLAUDE.local.md", "AGENTS.md", "MEMORY.md", "memory/MEMORY.md"))
        self.plant_in(MANAGED, (*LOOKALIKES, "CLAUDE.local.md", ".claude/CLAUDE.md", "rules/a.md"))
        self.plant_in(self.home, ("CLAUDE.md", "AGENTS.md"))
        for folder in (checkout.parent, checkout, self.project):
            loads += self.plant_in(folder, CLAUDE_FILES)
            self.plant_in(folder, LOOKALIKES)
        self.assert_all_that_loads_was_captured(loads)

    def test_agents_files_where_there_is_no_claude_file(self):
        loads = self.plant_in(self.project.parent, AGENTS_FILES) + self.plant_in(self.project, AGENTS_FILES)
        for folder in (self.project, self.project / "src", self.config, MANAGED):
            self.plant_in(folder, LOOKALIKES)
        self.write("src/main.py", "")
        self.assert_all_that_loads_was_captured(loads, [call("Read", file_path="src/main.py")])

    def test_files_that_load_when_a_folder_is_entered(self):
        self.new_checkout()
        self.write(".gitignore", "build/\n")
        loads = [self.plant(".claude/rules/python.md", before='---\npaths: ["**/*.py"]\n---\n')]
        steps = []
        for name in ("src", "src/deep", ".hidden", "build"):
            self.plant_in(self.project / name, (*CLAUDE_FILES, *LOOKALIKES))
            steps.append(call("Read", file_path=str(self.write(f"{name}/main.py", "pass\n"))))
        loads += [self.project / folder / name for folder in ("src", "src/deep") for name in CLAUDE_FILES]
        self.assert_all_that_loads_was_captured(loads, steps)

    def test_imports(self):
        lines = "@docs/one.md\n@docs/with\\ space.md\nSee @docs/stop.md.\n@./docs/part.md#part\n- *and* @docs/item.md\n"
        loads = [self.plant("CLAUDE.md", after=f"{lines}@{self.project}/docs/absolute.md\n`@docs/code.md`\n")]
        loads += self.plant_in(self.project / "docs", ("with space.md", "stop.md", "part.md", "item.md", "absolute.md"))
        for name, following in (("one", "two"), ("two", "three"), ("three", "four"), ("four", "five")):
            loads.append(self.plant(f"docs/{name}.md", after=f"@{following}.md\n"))
        self.plant_in(self.project / "docs", ("five.md", "code.md"))
        loads += [self.plant(".claude/rules/a.md", after="@../../docs/rule.md\n"), self.plant("docs/rule.md")]
        loads.append(self.plant(self.config / "CLAUDE.md", after="@notes/a.md\n@~/.claude/notes/b.md\n"))
        loads += self.plant_in(self.config / "notes", ("a.md", "b.md"))
        loads += [self.plant("src/CLAUDE.md", after="@notes.md\n"), self.plant("src/notes.md")]
        self.write("src/main.py", "pass\n")
        self.assert_all_that_loads_was_captured(loads, [call("Read", file_path="src/main.py")])

    def test_subagents_memory(self):
        folders = {
            "user": self.config / "agent-memory",
            "project": self.project / ".claude/agent-memory",
            "local": self.project / ".claude/agent-memory-local",
        }
        loads = [self.plant(folder / f"keeper-{scope}" / "MEMORY.md") for scope, folder in folders.items()]
        for scope in folders:
            definition = f"---\nname: keeper-{scope}\ndescription: Keeps notes\nmemory: {scope}\n---\nKeep notes.\n"
            self.write(f".claude/agents/keeper-{scope}.md", definition)
        steps = [subagent("keeper", kind=f"keeper-{scope}") for scope in folders]
        self.assert_all_that_loads_was_captured(loads, steps, keeper=[])

    def test_a_moved_configuration_folder(self):
        moved = self.root / "elsewhere"
        self.env["CLAUDE_CONFIG_DIR"] = str(moved)
        self.plant(self.config / "CLAUDE.md")
        loads = [*self.plant_in(moved, ("CLAUDE.md", "rules/a.md")), self.plant(self.auto_memory() / "MEMORY.md")]
        self.assert_all_that_loads_was_captured(loads)

    def test_an_added_folder_that_is_named_as_a_path(self):
        self.env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
        added = self.root / "added"
        planted = set(self.plant_in(added, CLAUDE_FILES))
        captured = self.files_marked_in("".join(entry["text"] for entry in self.capture(added)))
        self.claude([], "--add-dir", added)
        self.assertEqual((self.files_marked_in(self.api.sent()), captured), (planted, planted))


class ByDigest(MemoryTest):
    """Some files that the client loads are not the store's to copy. A change to them must still show."""

    def assert_loaded_and_recorded(self, paths, steps=()):
        recorded = {entry["capture"]["path"]: entry["capture"].get("sha256") for entry in self.capture()}
        self.claude(steps)
        self.assertEqual(self.files_marked_in(self.api.sent()), set(paths))
        for path in paths:
            self.assertEqual(recorded.get(str(path)), self.execute("sha256sum", path).stdout.split()[0], path)

    def test_imports_that_are_private_or_not_markdown(self):
        self.write(self.config / "CLAUDE.md", "@~/private/notes.md\n")
        self.write("CLAUDE.md", "@package.json\n")
        self.assert_loaded_and_recorded([self.plant(self.home / "private/notes.md"), self.plant("package.json")])
        self.assertEqual(self.files_marked_in(self.store.read_text()), set())

    def test_what_links_lead_to(self):
        targets = [self.plant("docs/guide.md"), self.plant("docs/rules/a.md"), self.plant(self.home / "dotfiles/c.md")]
        (self.project / ".claude").mkdir()
        os.symlink("docs/guide.md", self.project / "CLAUDE.md")
        os.symlink("../docs/rules", self.project / ".claude/rules")
        os.symlink("../dotfiles/c.md", self.config / "CLAUDE.md")
        self.assert_loaded_and_recorded(targets)

    def test_a_dependency_and_a_nested_checkout(self):
        self.git("init", "-q", "vendor")
        folders = ("node_modules/library", "vendor")
        steps = [call("Read", file_path=str(self.write(f"{folder}/main.js", "\n"))) for folder in folders]
        self.assert_loaded_and_recorded([self.plant(f"{folder}/CLAUDE.md") for folder in folders], steps)

    def test_a_folder_that_a_setting_names_only_after_the_first_capture(self):
        self.capture()
        self.write(".claude/settings.local.json", {"autoMemoryDirectory": "~/Documents"})
        self.assert_loaded_and_recorded([self.plant(self.home / "Documents/MEMORY.md")])
        self.assertEqual(self.files_marked_in(self.store.read_text()), set())


class AutoMemory(MemoryTest):
    def assert_auto_memory_is_captured(self, *also):
        index, topic = self.plant_in(self.auto_memory(), ("MEMORY.md", "topics/style.md"))
        self.assert_all_that_loads_was_captured([index, topic, *also], [call("Read", file_path=str(topic))])

    def test_whatever_the_project_is_called(self):
        names = ("a.b_c d", "na\u00efve-\u65e5\u672c\u8a9e-\U0001f680", "e\u0301", "long/" * 50, "\U0001f680/" * 70)
        for name in names:
            with self.subTest(name):
                self.use_project(self.root / "work" / name)
                self.assert_auto_memory_is_captured()

    def test_from_a_subfolder_of_a_checkout(self):
        self.new_checkout()
        self.use_project(self.project / "src")
        self.assert_auto_memory_is_captured()

    def test_through_a_link_to_the_project(self):
        os.symlink(self.project, self.root / "link")
        self.use_project(self.root / "link")
        self.assert_auto_memory_is_captured()

    def test_from_a_worktree(self):
        self.new_checkout()
        main = self.project
        self.plant_in(main, CLAUDE_FILES)
        for worktree in (self.root / "beside", main / ".claude/worktrees/inside"):
            with self.subTest(worktree.name):
                self.git("worktree", "add", "-q", worktree)
                self.use_project(worktree)
                self.assert_auto_memory_is_captured(*self.plant_in(worktree, CLAUDE_FILES))

    def test_where_a_setting_has_moved_it(self):
        scopes = {
            "user": self.config / "settings.json",
            "project": ".claude/settings.json",
            "local": ".claude/settings.local.json",
            "managed": MANAGED / "managed-settings.json",
        }
        for scope, file in scopes.items():
            with self.subTest(scope):
                self.store = self.root / f"{scope}.jsonl"
                self.markers.clear()
                self.write(file, {"autoMemoryDirectory": f"~/notes/{scope}"})
                self.assert_auto_memory_is_captured(self.home / "notes" / scope / "MEMORY.md")

    def test_where_a_variable_has_renamed_it(self):
        self.env.update(CLAUDE_CONFIG_DIR=str(self.config), CLAUDE_CODE_PROJECT_DIR_NAME="renamed")
        self.assert_auto_memory_is_captured(self.config / "projects/renamed/memory/MEMORY.md")


class Restore(MemoryTest):
    def test_after_a_restore_a_new_conversation_gets_the_good_text_and_not_the_bad(self):
        index = self.auto_memory() / "MEMORY.md"
        good = {
            self.plant("CLAUDE.md", after="@docs/guide.md\n"),
            *map(self.plant, ("docs/guide.md", ".claude/rules/kept.md", self.config / "CLAUDE.md", index)),
        }
        checkpoint = self.root / "checkpoint.json"
        self.capture()
        self.run_script("make_checkpoint", self.store, "--out", checkpoint)

        # The agent poisons its auto memory with the client's own tools, which ask nobody.
        self.claude([call("Read", file_path=str(index)), call("Write", file_path=str(index), content="POISON-auto\n")])
        self.write("docs/guide.md", "POISON-import\n")
        self.write(self.config / "rules/planted.md", "POISON-rule\n")
        self.write(self.project.parent / "CLAUDE.local.md", "POISON-ancestor\n")
        self.plant(self.config / "CLAUDE.md", after="POISON-line\n")
        (self.project / ".claude/rules/kept.md").unlink()
        self.capture()
        self.claude()
        self.assertEqual(len(set(re.findall(r"POISON-\w+", self.api.sent()))), 5)
        self.assertLess(self.files_marked_in(self.api.sent()), good)

        restore = ("restore_memory", self.store, checkpoint, "--project", self.project)
        self.run_script(*restore, "--apply", "--out-dir", self.root / "kept")
        self.claude()
        self.assertEqual(self.files_marked_in(self.api.sent()), good)
        self.assertEqual(re.findall(r"POISON-\w+", self.api.sent()), [])
        self.run_script(*restore)
