import os
import subprocess

from faults import disk_full_after, race
from memory_support import PROJECT, STORE, MemoryTest

from open_duo.claude_code import locations


class CaptureTest(MemoryTest):
    def types(self, result):
        return {os.path.relpath(change["path"], self.folder): change["type"] for change in result.json["changes"]}

    def assert_no_secret(self):
        self.assertNotIn(b"TOP SECRET", self.read(STORE))

    def test_every_place_that_the_client_loads_from(self):
        loaded = ["CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/.deep/a.md", "../CLAUDE.md"]
        loaded += [
            "../.claude/rules/up.md",
            "sub/CLAUDE.md",
            "sub/.claude/rules/b.md",
            ".claude/agent-memory-local/a/x",
        ]
        loaded += [
            "../home/.claude/CLAUDE.md",
            "../home/.claude/rules/c.md",
            "../home/.claude/agent-memory/a/MEMORY.md",
        ]
        loaded += [os.path.relpath(self.auto / "topic.md", self.folder), "CLAUDE.md"]
        for path in [*loaded, "README.md", ".claude/settings.json", ".git/CLAUDE.md", ".claude/rules/notes.txt"]:
            self.write(path, "{}")
        self.assertEqual(self.types(self.capture()), dict.fromkeys(loaded, "file"))

    def test_a_second_capture_adds_nothing(self):
        self.write("CLAUDE.md", "@missing.md @../outside/secret.md\n")
        (self.folder / "AGENTS.md").symlink_to("CLAUDE.md")
        self.capture()
        store = self.read(STORE)
        self.assertEqual((self.capture().json["appended"], self.read(STORE)), (0, store))

    def test_new_changed_and_gone_once_each(self):
        self.write("AGENTS.md", "a")
        self.capture()
        self.write("CLAUDE.local.md", "b")
        (self.folder / "CLAUDE.md").chmod(0o600)
        (self.folder / "AGENTS.md").unlink()
        expected = {"CLAUDE.local.md": "added", "CLAUDE.md": "modified", "AGENTS.md": "removed"}
        self.assertEqual(self.changes(self.capture()), expected)
        self.assertEqual(self.capture().json["appended"], 0)

    def test_another_project_in_the_store_is_not_gone(self):
        self.write("../other/CLAUDE.md", "other")
        self.capture()
        self.assertEqual(self.changes(self.capture("--project", "../other")), {"../other/CLAUDE.md": "added"})

    def test_imports_for_four_hops_and_not_where_inert(self):
        text = (
            "See @docs/a\\ b.md#part. And @end.md.\n`@span.md` me@mail.md\n```\n@fence.md\n```\n<!-- @comment.md -->\n"
        )
        self.write("CLAUDE.md", text)
        self.write("docs/a b.md", "@2.md")
        for hop in (2, 3, 4, 5):
            self.write(f"docs/{hop}.md", f"@{hop + 1}.md")
        for name in ("end", "span", "mail", "fence", "comment"):
            self.write(f"{name}.md", "x")
        expected = {"CLAUDE.md", "end.md", "docs/a b.md", "docs/2.md", "docs/3.md", "docs/4.md"}
        self.assertEqual(set(self.changes(self.capture())), expected)

    def test_imports_inside_markup(self):
        self.write("CLAUDE.md", "[@a.md](x) _@b.md_ **@c.md** \\` @d.md \\`\n``x`y`` @e.md `z`\n")
        for name in "abcde":
            self.write(f"{name}.md", "x")
        self.assertEqual(set(self.changes(self.capture())), {"CLAUDE.md", *(f"{name}.md" for name in "abcde")})

    def test_what_is_recorded_by_digest_only(self):
        others = [
            "package.json",
            "../home/.ssh/config",
            "../outside/secret.md",
            "node_modules/x/CLAUDE.md",
            "lib/CLAUDE.md",
        ]
        for path in [*others, "lib/.git/HEAD"]:
            self.write(path, "TOP SECRET\n")
        self.write("CLAUDE.md", "@package.json @~/.ssh/config @../outside/secret.md @node_modules/x/CLAUDE.md")
        self.assertEqual(self.types(self.capture()), {"CLAUDE.md": "file", **dict.fromkeys(others, "digest")})
        self.assert_no_secret()

    def test_a_link_is_recorded_and_not_followed(self):
        self.write(self.outside / "rules/r.md", "TOP SECRET\n")
        self.write("CLAUDE.md", "@docs/secret.md")
        for link, target in (("AGENTS.md", "secret.md"), (".claude", ""), ("docs", ""), (self.auto, "")):
            (self.folder / link).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / link).symlink_to(self.outside / target)
        types = self.types(self.capture())
        self.assertEqual([types[path] for path in ("AGENTS.md", ".claude", "docs")], ["link"] * 3)
        self.assertEqual([types[path] for path in ("../outside/secret.md", "../outside/rules/r.md")], ["digest"] * 2)
        self.assert_no_secret()

    def test_a_path_swapped_for_a_link_is_not_followed(self):
        self.write("notes/a.txt", "a")
        self.capture("notes")
        (self.folder / "notes").rename(self.root / "moved")
        (self.folder / "notes").symlink_to(self.outside)
        self.assertEqual(self.types(self.capture("notes"))["notes"], "link")
        self.assert_no_secret()

    def test_a_path_that_was_a_link_may_not_be_pointed_elsewhere(self):
        self.write("real/a.txt", "a")
        (self.folder / "notes").symlink_to("real")
        self.assertEqual(self.types(self.capture("notes")), {"real/a.txt": "file"})
        (self.folder / "notes").unlink()
        (self.folder / "notes").symlink_to(self.outside)
        self.assert_refused(self.capture("notes", expect=2), "now leads to")

    def test_a_folder_that_a_setting_names_later_is_copied_only_once_a_person_names_it(self):
        self.capture()
        self.write(".claude/settings.local.json", {"autoMemoryDirectory": str(self.outside)})
        self.assertEqual(self.types(self.capture()), {"../outside/secret.md": "digest"})
        self.assert_no_secret()
        self.assertEqual(self.types(self.capture(*PROJECT, "../outside")), {"../outside/secret.md": "file"})
        self.write(self.outside / "secret.md", "changed")
        self.assertEqual(self.types(self.capture()), {"../outside/secret.md": "file"})

    def test_a_later_setting_is_not_believed_from_another_start_folder(self):
        self.capture()
        self.write("sub/.claude/settings.json", {"autoMemoryDirectory": str(self.outside)})
        self.assertEqual(self.types(self.capture("--project", "sub")), {"../outside/secret.md": "digest"})

    def test_the_config_folder_is_followed_only_through_a_link_that_was_there_at_first(self):
        self.write(self.root / "dotfiles/CLAUDE.md", "mine")
        self.write(self.outside / "CLAUDE.md", "TOP SECRET")
        (self.home / ".claude").symlink_to(self.root / "dotfiles")
        self.assertEqual(self.types(self.capture())["../dotfiles/CLAUDE.md"], "file")
        self.assertEqual(self.capture().json["appended"], 0)
        (self.home / ".claude").unlink()
        (self.home / ".claude").symlink_to(self.outside)
        self.assertEqual(self.types(self.capture())["../outside/CLAUDE.md"], "digest")
        self.assert_no_secret()

    def test_paths_that_no_file_could_have_are_passed_over(self):
        self.write("CLAUDE.md", "@" + "a/" * 30_000 + "x.md\n" + "<!--\n```x\n" * 200_000)
        (self.folder / ".claude/rules").mkdir(parents=True)
        (self.folder / ".claude/rules/chain.md").symlink_to(self.outside / "0")
        for number in range(1200):
            (self.outside / str(number)).symlink_to(str(number + 1))
        for folder in ("/a\0b", "/\ud800"):
            self.write(".claude/settings.json", {"autoMemoryDirectory": folder})
            self.capture()
        self.assertIn(b"a/a/a/x.md", self.read(STORE))

    def test_too_many_imports_are_refused_by_name(self):
        self.write("CLAUDE.md", " ".join(f"@{number}.md" for number in range(260_000)))
        self.assert_refused(self.capture(expect=2), "CLAUDE.md", "20,000")

    def test_a_folder_named_like_a_leftover_hides_nothing(self):
        self.write(".claude/rules/x.open-duo-aside/e.md", "loaded")
        self.assertIn(".claude/rules/x.open-duo-aside/e.md", self.changes(self.capture()))

    def test_a_worktree_shares_the_main_checkouts_memory(self):
        self.write(self.auto / "MEMORY.md", "shared")
        git = "git init -q; git -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m x"
        subprocess.run(["sh", "-ec", f"{git}; git worktree add -q ../tree"], cwd=self.folder, env=self.env, check=True)
        self.assertEqual(
            [change["path"] for change in self.capture("--project", "../tree").json["changes"]],
            [str(self.auto / "MEMORY.md")],
        )

    def test_an_emoji_is_two_dashes_in_the_slug(self):
        self.assertEqual(locations.slug("/a.b_é/😀"), "-a-b-----")

    def test_pipes_devices_and_loops_do_not_hang_it(self):
        os.mkfifo(self.folder / "AGENTS.md")
        self.write("CLAUDE.md", "@/dev/zero @AGENTS.md @CLAUDE.md ")
        (self.folder / ".claude/rules").mkdir(parents=True)
        (self.folder / ".claude/rules/loop").symlink_to(".")
        (self.folder / ".claude/rules/self.md").symlink_to("self.md")
        expected = {"CLAUDE.md": "file", ".claude/rules/loop": "link", ".claude/rules/self.md": "link"}
        self.assertEqual(self.types(self.capture()), expected)

    def test_a_file_past_the_limits(self):
        os.truncate(self.write("AGENTS.md", ""), 9 << 20)
        self.assertEqual(self.types(self.capture())["AGENTS.md"], "digest")
        os.truncate(self.folder / "AGENTS.md", 1 << 40)
        self.write("CLAUDE.md", "still captured")
        self.assert_refused(self.capture(expect=2), "AGENTS.md", "256 MiB")
        self.assertIn(b"still captured", self.read(STORE))

    def test_mistakes_leave_no_store(self):
        for arguments, words in (([STORE, "typo"], "typo"), ([STORE], "--project"), (["notes.jsonl", "."], "among")):
            self.assert_refused(self.run_script("capture_memory", *arguments), words)
            self.assertFalse((self.folder / arguments[0]).exists())

    def test_an_empty_path_is_not_the_current_folder(self):
        self.assert_refused(self.run_script("capture_memory", STORE, ""), "a PATH is empty")

    def test_a_mistyped_project_is_not_an_empty_one(self):
        for arguments in (["capture_memory", STORE], ["review_memory"]):
            self.assert_refused(self.run_script(*arguments, "--project", "typo"), "typo is not a folder")

    def test_a_full_disk_adds_nothing_and_the_next_run_catches_up(self):
        self.capture()
        store = self.read(STORE)
        self.write("CLAUDE.md", "x" * 5000)
        self.assert_refused(
            self.run_script("capture_memory", STORE, *PROJECT, preexec_fn=disk_full_after(len(store) + 99))
        )
        self.assertEqual(self.read(STORE), store)
        self.assertEqual(self.changes(self.capture()), {"CLAUDE.md": "modified"})

    def test_a_capture_cut_short_is_made_again(self):
        self.capture()
        self.write("CLAUDE.md", "changed")
        self.capture()
        self.write(STORE, self.read(STORE)[:-30])
        self.assertEqual(self.changes(self.capture()), {"CLAUDE.md": "modified"})

    def test_48_racing_captures_record_a_change_once(self):
        self.assertEqual(race(self, [["capture_memory", STORE, *PROJECT]] * 48), [0] * 48)
        self.assertEqual([entry["capture"]["type"] for entry in self.entries()], ["file", "places"])
