import json
import os
import random
import shutil
import tempfile
import unittest

from faults import at_each_step, disk_full_after, each_full_disk, each_kill, race, steps_of, with_fault
from memory_support import APPLY, CHECKPOINT, OUT, PROJECT, STORE, MemoryTest, tree

OTHER_FILE_SYSTEM = "/dev/shm"
has_other_file_system = (
    os.access(OTHER_FILE_SYSTEM, os.W_OK) and os.stat(OTHER_FILE_SYSTEM).st_dev != os.stat(tempfile.gettempdir()).st_dev
)


class RestoreTest(MemoryTest):
    def test_any_bytes_and_names_come_back_with_their_modes(self):
        contents = [
            b"a\r\nb",
            "é\n".encode("utf-16"),
            b"caf\xe9",
            b"",
            b"\xef\xbb\xbfx",
            b"\x01" * 3_000_000,
            "a\u2028b".encode(),
        ]
        names = [
            "-x.md",
            "a\nb.md",
            "é 😀.md",
            "n" * 252 + ".md",
            os.fsdecode(b"\xff.md"),
            "$(x)'\".md",
            "back\\slash.md",
        ]
        for name, content, mode in zip(names, contents, (0o600, 0o644, 0o755, 0o444, 0o640, 0o664, 0o400)):
            self.write(self.auto / name, content).chmod(mode)
        self.set_up()
        before = self.memory()
        for name in names:
            (self.auto / name).unlink()
            self.write(self.auto / name, "poison")
        self.assertEqual((len(self.apply().json["changes"]), self.memory()), (7, before))
        self.assertEqual(self.kept(), [b"poison"] * 7)
        self.assertEqual({mode & 0o777 for _, mode in tree(self.folder / OUT).values()}, {0o600})
        self.assertEqual(self.capture().json["appended"], 0)

    def test_capture_change_and_restore_give_back_the_same_tree(self):
        def scramble(rng):
            for _ in range(12):
                path = self.folder / "notes" / "/".join(rng.choices(["a", "b", "c.md"], k=rng.randint(1, 3)))
                if any(above.is_symlink() or above.is_file() for above in path.parents):
                    continue
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
                if (action := rng.randrange(5)) < 3:
                    self.write(path, rng.randbytes(rng.randrange(50))).chmod(rng.choice([0o600, 0o644]))
                elif action == 3 and path.parent.exists():
                    path.symlink_to(rng.choice(["a", "../b", self.outside]))

        (self.folder / "notes").mkdir()
        for seed in range(8):
            rng = random.Random(seed)
            scramble(rng)
            (self.folder / CHECKPOINT).unlink(missing_ok=True)
            self.set_up("notes")
            before = tree(self.folder, self.outside)
            scramble(rng)
            self.compare("notes", "--apply", "--out-dir", OUT, expect=0)
            self.assertEqual(tree(self.folder, self.outside), before, seed)

    def test_a_tampered_store_restores_nothing(self):
        self.set_up()
        self.write(STORE, self.read(STORE).replace(b"tabs", b"evil"))
        self.write("CLAUDE.md", "now")
        self.assertEqual((self.apply(expect=1).json["verdict"], self.read("CLAUDE.md")), ("TAMPERED", b"now"))

    def test_a_later_entry_is_never_restored(self):
        self.set_up()
        before = self.memory()
        self.write("CLAUDE.md", "poison")
        self.write("AGENTS.md", "poison")
        self.capture()
        self.apply()
        self.assertEqual(self.memory(), before)

    def test_a_planted_link_goes_and_its_target_is_untouched(self):
        self.write(".claude/rules/secret.md", "good")
        self.set_up()
        before = tree(self.folder, self.outside)
        shutil.rmtree(self.folder / ".claude/rules")
        (self.folder / ".claude/rules").symlink_to(self.outside)
        (self.folder / "CLAUDE.md").unlink()
        (self.folder / "CLAUDE.md").symlink_to(self.outside / "secret.md")
        self.assertNotIn("TOP SECRET", self.apply().stderr)
        self.assertEqual(tree(self.folder, self.outside), before)

    def test_a_hard_link_is_not_written_through(self):
        self.set_up()
        (self.folder / "CLAUDE.md").unlink()
        os.link(self.outside / "secret.md", self.folder / "CLAUDE.md")
        before = tree(self.outside)
        self.apply()
        self.assertEqual(tree(self.outside), before)

    def test_a_link_above_a_place_is_reported_and_never_passed(self):
        for folder in (".claude", "sub"):
            self.write(f"{folder}/CLAUDE.md", "good")
        self.set_up()
        for folder in (".claude", "sub"):
            shutil.rmtree(self.folder / folder)
            (self.folder / folder).symlink_to(self.outside)
        before = tree(self.folder, self.outside)
        self.assertEqual((self.apply(expect=1).json["verdict"], tree(self.folder, self.outside)), ("DRIFTED", before))

    def test_a_forged_path_in_the_store_is_not_written(self):
        self.set_up()
        targets = [
            self.outside / "secret.md",
            self.outside / "new.md",
            f"{self.folder}/.claude/rules/../../../outside/new.md",
        ]
        targets += [self.folder / ".claude/settings.json", self.folder / "run.sh", self.home / ".bashrc"]

        def edit(contents):
            snapshot, places = contents
            forged = [{**snapshot, "capture": {**snapshot["capture"], "path": str(path)}} for path in targets]
            claimed = [{"path": os.path.normpath(path), "holds": "file", "kept": True} for path in targets]
            places["capture"]["places"] += [*claimed, {"path": str(self.outside), "holds": "everything", "kept": True}]
            return [snapshot, *forged, places]

        self.forge(edit)
        before = tree(self.folder, self.home, self.outside)
        self.assertNotIn("TOP SECRET", self.apply(expect=1).stderr)
        self.assertEqual(tree(self.folder, self.home, self.outside), before)

    def test_a_link_that_no_system_could_make_is_no_capture(self):
        self.set_up()
        link = {"capture": {"type": "link", "path": f"{self.folder}/AGENTS.md", "target": "a\0b"}, "text": ""}
        self.forge(lambda contents: [*contents, link])
        self.assertEqual(self.apply().json["verdict"], "CLEAN")

    def test_a_dot_dot_in_the_store_does_not_leave_its_place(self):
        self.set_up()
        path = f"{self.folder}/.claude/rules/../../../outside/new.md"
        self.forge(lambda old: [*old, {**old[0], "capture": {**old[0]["capture"], "path": path}}])
        self.apply()
        self.assertEqual(os.listdir(self.outside), ["secret.md"])

    def test_a_place_named_only_later_is_reported_and_never_changed(self):
        self.write("README.md", "mine")
        self.set_up()
        self.write(".claude/settings.json", {"autoMemoryDirectory": str(self.outside)})
        self.write("CLAUDE.md", "@README.md")
        result = self.apply(expect=1)
        self.assertEqual(
            self.changes(result), {"CLAUDE.md": "modified", "README.md": "added", "../outside/secret.md": "added"}
        )
        self.assertEqual([change["path"] for change in result.json["remaining"]], [str(self.outside / "secret.md")])
        self.assertEqual((self.read("README.md"), self.read(self.outside / "secret.md")), (b"mine", b"TOP SECRET\n"))

    def test_an_import_is_restored_although_nothing_points_to_it_now(self):
        self.write("CLAUDE.md", "@docs/style.md @docs/absent.md")
        self.write("docs/style.md", "good")
        self.set_up()
        before = self.memory()
        for path in ("CLAUDE.md", "docs/style.md", "docs/absent.md"):
            self.write(path, "poison")
        self.apply()
        self.assertEqual(self.memory(), before)

    def test_a_folder_that_a_setting_no_longer_names_is_restored_as_a_path(self):
        settings = self.write(".claude/settings.json", {"autoMemoryDirectory": str(self.outside)})
        self.write(self.outside / "other.txt", "not memory")
        self.set_up()
        before = tree(self.outside)
        settings.unlink()
        self.write(self.outside / "secret.md", "poison")
        self.apply(expect=1)
        self.compare("../outside", *PROJECT, "--apply", "--out-dir", OUT, expect=0)
        self.assertEqual(tree(self.outside), before)

    def test_a_planted_git_folder_puts_nothing_out_of_reach(self):
        self.auto = self.auto.parent.with_name(self.auto.parent.name.removesuffix("-work")) / "memory"
        (self.root / ".git").mkdir()
        paths = ["docs/a.md", "docs/CLAUDE.md", self.auto / "MEMORY.md"]
        for path in ("CLAUDE.md", *paths):
            self.write(path, "@docs/a.md")
        self.set_up()
        before = self.memory()
        for path in paths:
            self.write(path, "poison")
        for folder in (".git", "docs/.git"):
            (self.folder / folder).mkdir()
        self.apply()
        self.assertEqual(self.memory(), before)

    def test_a_file_that_could_not_be_captured_is_neither_clean_nor_taken_away(self):
        os.truncate(self.write("AGENTS.md", ""), 1 << 30)
        self.capture(expect=2)
        self.run_script("make_checkpoint", STORE, "--out", CHECKPOINT, expect=0)
        self.compare(expect=1)
        self.write("AGENTS.md", "mine")
        self.apply(expect=1)
        self.assertEqual(self.read("AGENTS.md"), b"mine")

    def test_apply_needs_somewhere_to_keep_things(self):
        self.set_up()
        self.assert_refused(self.compare(*PROJECT, "--apply"), "go together")

    def test_a_digest_shows_drift_and_is_never_restored(self):
        self.write("CLAUDE.md", "@package.json")
        self.write("package.json", "{}")
        self.set_up()
        self.write("package.json", "[]")
        self.write("node_modules/x/CLAUDE.md", "theirs")
        before = self.memory()
        self.assertEqual(
            self.changes(self.apply(expect=1)), {"package.json": "modified", "node_modules/x/CLAUDE.md": "added"}
        )
        self.assertEqual(self.memory(), before)

    def test_what_cannot_be_searched_is_not_clean(self):
        self.set_up()
        (self.folder / ".claude").mkdir()
        (self.folder / ".claude/rules").symlink_to(self.outside)
        for number in range(20_001):
            os.close(os.open(f"{self.outside}/{number}", os.O_CREAT))
        self.assertIn("could not be searched", self.compare(expect=1).stderr)
        self.apply()

    def test_only_narrows_everything(self):
        self.set_up()
        self.write("CLAUDE.md", "poison")
        self.write("AGENTS.md", "wanted")
        self.assertEqual(self.changes(self.apply("--only", "CLAUDE.md")), {"CLAUDE.md": "modified"})
        self.assertEqual(self.read("AGENTS.md"), b"wanted")

    def test_only_with_a_path_that_is_no_memory_is_not_clean(self):
        self.write("README.md", "x")
        self.set_up()
        for path in ("CLAUDE.mdd", "README.md", "../outside"):
            self.assert_refused(self.apply("--only", path, expect=2), path)

    def test_a_root_never_captured_is_refused(self):
        self.set_up()
        for roots in (["../outside"], ["--project", "../outside"]):
            self.assert_refused(self.compare(*roots), "was not captured")

    def test_an_out_among_the_memory_is_refused(self):
        self.set_up()
        self.assert_refused(self.compare(*PROJECT, "--apply", "--out-dir", self.auto / "out"), "among the memory")

    def test_what_is_kept_inside_the_project_is_not_memory_again(self):
        self.set_up()
        self.write("CLAUDE.md", "poison")
        self.write(".claude/rules/x.open-duo-aside/planted.md", "poison")
        (self.folder / ".claude/rules/link.md").symlink_to(self.outside)
        self.compare(*PROJECT, "--apply", "--out-dir", "out", expect=0)
        self.assertEqual((self.capture().json["appended"], self.kept("out")), (0, [b"poison"] * 2))


class FaultTest(MemoryTest):
    def setUp(self):
        super().setUp()
        self.out = self.root / "out"
        self.write(".claude/rules/good.md", "good")
        self.set_up()
        self.good = self.memory()

    def poison(self):
        for folder in (self.out, self.folder / ".claude"):
            shutil.rmtree(folder, ignore_errors=True)
        self.write("CLAUDE.md", "poison")
        self.write(".claude/rules/planted.md", "planted")

    def assert_finishes(self, *kept):
        self.run_script(*APPLY[:-1], self.out, expect=0)
        self.assertEqual(self.memory(), self.good)
        for content in (b"poison", b"planted", *kept):
            self.assertTrue(any(content in data for data in self.kept(self.out)), content)

    def test_a_kill_at_any_step(self):
        for _ in each_kill(self, [*APPLY[:-1], self.out], self.poison):
            self.assert_finishes()

    def test_a_full_disk_at_any_step(self):
        for _ in each_full_disk(self, [*APPLY[:-1], self.out], self.poison):
            self.assert_finishes()

    def test_a_write_at_any_step(self):
        write = "open('CLAUDE.md', 'a').write('last moment')"
        for _ in at_each_step(self, [*APPLY[:-1], self.out], self.poison, write):
            self.assert_finishes(b"last moment")


@unittest.skipUnless(has_other_file_system, "needs a second file system")
class OtherFileSystemTest(FaultTest):
    def setUp(self):
        super().setUp()
        elsewhere = tempfile.mkdtemp(dir=OTHER_FILE_SYSTEM)
        self.addCleanup(shutil.rmtree, elsewhere)
        self.out = self.folder / elsewhere / "out"

    def test_a_folder_and_a_link_are_kept_too(self):
        self.poison()
        (self.folder / "CLAUDE.md").unlink()
        self.write("CLAUDE.md/inner/file", "poison")
        (self.folder / "AGENTS.md").symlink_to("nowhere")
        self.assert_finishes()
        self.assertIn("nowhere", tree(self.out).values())

    def test_a_writer_that_holds_the_file_open_during_the_copy(self):
        aside = "CLAUDE.md.open-duo-aside"
        append = f"taken[-1] == 'fchmod' and os.path.exists('{aside}') and open('{aside}', 'a').write('late')"
        landed = 0
        for _ in at_each_step(self, [*APPLY[:-1], self.out], self.poison, append):
            landed += b"poisonlate" in self.kept(self.out)
        self.assertEqual(landed, 1)


class RaceTest(MemoryTest):
    def test_a_real_short_write_changes_nothing(self):
        self.write("CLAUDE.md", "good" * 1000)
        self.set_up()
        self.write("CLAUDE.md", "poison")
        before = self.memory()
        result = self.run_script(*APPLY, preexec_fn=disk_full_after(100))
        self.assert_refused(result, "CLAUDE.md", "Nothing is lost")
        self.assertEqual(self.memory(), before)

    def test_new_bytes_are_on_disk_before_the_old_move_and_each_move_before_the_report(self):
        self.set_up()
        self.write("CLAUDE.md", "poison")
        steps = [step for step in steps_of(self, APPLY) if step in ("fchmod", "fsync", "rename", "link", "report")]
        put_back = steps[steps.index("fchmod") + 1 : steps.index("report", steps.index("fchmod"))]
        self.assertEqual(put_back, ["fsync", "rename", "link", "fsync", "rename", "fsync"])

    def test_a_restore_waits_for_another_in_the_same_folder(self):
        self.set_up()
        self.write("CLAUDE.md", "poison")
        take_lock = "import fcntl; fcntl.flock(os.open('.', os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)"
        first_change = steps_of(self, APPLY).index("fchmod") + 1
        self.write("CLAUDE.md", "poison")
        shutil.rmtree(self.folder / OUT)
        self.assertIn(b"temporarily unavailable", with_fault(self, APPLY, first_change, take_lock).stderr)

    def test_48_racing_restores(self):
        self.set_up()
        before = self.memory()
        self.write("CLAUDE.md", "poison")
        self.assertIn(0, race(self, [APPLY] * 48))
        self.assertEqual(json.loads(self.apply().stdout)["verdict"], "CLEAN")
        self.assertEqual((self.memory(), self.kept().count(b"poison")), (before, 1))
