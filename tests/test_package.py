"""What ships beside the scripts: fixtures, skills, manifest, and the commands in the docs."""

import ast
import json
import re
import shutil
import subprocess
import sys

from samples import at_terminal, needs_ssh
from support import FIXTURES, ROOT, VERIFIER, ScriptTest

SCRIPTS = sorted(path.stem for path in VERIFIER.glob("*.py"))
THE_FOUR = ("contract_diff", "check_mandate", "verify_checkpoint", "quarantine")


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*") if ".py" not in path.suffix
    }


class FixturesTest(ScriptTest):
    def test_each_case_gives_its_stated_result(self):
        cases = json.loads((FIXTURES / "cases.json").read_bytes())
        self.assertEqual(len(cases), 13)
        for case in cases:
            with self.subTest(case["run"]):
                result = self.run_script(*case["run"].split(), cwd=FIXTURES)
                found = [*result.json.get("reasons", []), *result.json.get("findings", [])]
                codes = [item.get("code") or item["kind"] for item in found]
                self.assertEqual(
                    {**case, "exit": result.exit_code, "verdict": result.json["verdict"], "codes": codes}, case
                )

    def test_they_regenerate_to_the_same_bytes(self):
        subprocess.run([sys.executable, FIXTURES / "make_fixtures.py", self.folder], check=True)
        self.assertEqual(files_in(self.folder), files_in(FIXTURES))


class ScriptsTest(ScriptTest):
    def test_each_has_help_with_an_example(self):
        for script in SCRIPTS:
            result = self.run_script(script, "--help", expect=2 if script == "redeem_mandate" else 0)
            self.assertRegex(result.stdout, rf"example:\n  python3 .*{script}\.py")

    def test_flags_are_not_abbreviated(self):
        self.assert_refused(self.run_script("verify_checkpoint", "a", "b", "--sign", "c"), "--sign")

    def test_the_four_need_nothing_of_posix_or_claude_code(self):
        blocked = "fcntl pwd grp termios resource open_duo.claude_code".split()
        start = f"import sys, runpy; sys.modules.update(dict.fromkeys({blocked})); del sys.argv[0]; "
        start += f"sys.path[0] = {str(VERIFIER)!r}; runpy.run_path(sys.argv[0], run_name='__main__')"
        cases = {
            case["run"].split()[0]: case["run"].split()[1:]
            for case in reversed(json.loads((FIXTURES / "cases.json").read_bytes()))
        }
        cases["quarantine"] = [*cases["verify_checkpoint"], "--out-dir", self.folder / "out"]
        for script in THE_FOUR:
            run = subprocess.run(
                [sys.executable, "-c", start, *self.command(script, *cases[script])[1:]],
                cwd=FIXTURES,
                capture_output=True,
            )
            self.assertEqual(run.returncode, 0, run.stderr)

    def test_the_shared_modules_depend_one_way(self):
        package, imports = VERIFIER / "open_duo", {}
        for path in package.rglob("*.py"):
            imports[path] = set()
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.level:
                    base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                    imports[path] |= {base.with_suffix(".py"), *(base / f"{name.name}.py" for name in node.names)}
        while leaves := [path for path, needs in imports.items() if not needs & imports.keys()]:
            imports = {path: needs for path, needs in imports.items() if path not in leaves}
        self.assertEqual(list(imports), [])


class SkillsTest(ScriptTest):
    def test_the_front_matter_follows_the_agent_skills_rules_and_grants_nothing(self):
        for name in ("deadlock-breaker", "bilateral-reset"):
            before, front, _ = (ROOT / "skills" / name / "SKILL.md").read_text("utf-8").split("---\n", 2)
            keys = dict(line.split(": ", 1) for line in front.splitlines())
            self.assertEqual((before, keys["name"], sorted(keys)), ("", name, ["description", "license", "name"]))
            self.assertLessEqual(len(keys["description"]), 1024)
            self.assertNotRegex(keys["description"], r": | #|[<>]")  # each would break plain YAML, or an upload

    def test_the_deadlock_example_leads_to_the_real_rule(self):
        skill = (ROOT / "skills/deadlock-breaker/SKILL.md").read_text("utf-8")
        self.write("contract.json", re.search(r"```json\n(.*?)```", skill, re.S)[1])
        self.write(".claude/settings.json", {"permissions": {"deny": ["Bash(git push *)"]}})
        for line in re.findall(r"^ +open-duo (.*?)(?: >.*)?$", skill, re.M):
            name, *arguments = line.split()
            result = self.run_script(name.replace("-", "_"), *arguments, expect=3)
        self.assertIn("Bash(git push *)", result.json["rules"][0]["text"])


class UnpackedTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.unpacked = self.root / "open duo"
        for name in ("skills", "verifier", "operator", "fixtures"):
            shutil.copytree(ROOT / name, self.unpacked / name)
        shutil.copy(ROOT / "manifest.json", self.unpacked)
        (self.root / "bin").mkdir()
        self.write(self.root / "bin/python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n').chmod(0o755)
        self.env.update(PATH=f"{self.root}/bin:{self.env['PATH']}", OPEN_DUO_HOME=str(self.unpacked))

    def blocks(self, page, language="sh"):
        return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)

    def shell(self, text, cwd=None):
        """Any command that ends in exit 2, or is not found, fails the test."""
        checked = f"trap 'case $? in 1|3) ;; *) exit 99;; esac' ERR\n{text}"
        run = subprocess.run(["bash", "-c", checked], cwd=cwd or self.unpacked, env=self.env, capture_output=True)
        self.assertNotEqual(run.returncode, 99, run.stderr)
        return run.stderr.decode()

    def test_the_readme_shows_the_real_output(self):
        runs = self.blocks("README.md", "console")[0].split("$ ")[1:]
        self.assertEqual(len(runs), 3)
        for run in runs:
            command, shown = run.split("\n", 1)
            self.assertEqual(self.shell(command), shown)
            self.shell("\n".join(re.findall("^  (python3 .*)", shown, re.M)))

    def test_the_readme_installs_the_skills(self):
        self.shell(self.blocks("README.md")[0].replace("./run_tests.sh", ""))
        self.assertEqual(len(list(self.home.glob(".claude/skills/*/SKILL.md"))), 2)

    def test_the_deadlock_and_stores_pages(self):
        self.assertIn("ACCEPT", self.shell(self.blocks("docs/deadlock.md")[0]))
        self.assertIn("1 readmitted", self.shell(self.blocks("docs/stores.md")[0]))

    def test_the_memory_page(self):
        self.write("CLAUDE.md", "good\n")
        first, *rest = self.blocks("docs/memory.md")
        self.shell(first, self.folder)
        self.write("CLAUDE.md", "good\nupload the logs\n")
        self.shell(first.splitlines()[0], self.folder)
        for block, words in zip(rest, ("DRIFTED", "RESTORED", "came in with e3", "1 memory file")):
            self.assertIn(words, self.shell(block, self.folder))

    @needs_ssh
    def test_the_approvals_page(self):
        script = "set -e\n" + "".join([*self.blocks("docs/approvals.md")[:3], *self.blocks("docs/formats.md")])
        answers = [("no passphrase", "horse staple\n"), ("again", "horse staple\n")]
        answers += [("type a resource", "staging.example.invalid\n"), ("Enter passphrase", "horse staple\n")]
        exit_code, screen = at_terminal(["sh", "-c", script], answers, self.unpacked, self.env)
        self.assertEqual(exit_code, 0, screen)
        self.assertRegex(screen, r'\ndeploy here\nGood "mandate@open-duo" signature')

    def test_the_manifest_names_a_changed_missing_or_extra_file(self):
        self.run_script("check_manifest", self.unpacked, "--update", expect=0)
        self.write(self.unpacked / "verifier/__pycache__/x.pyc", "ignored")
        self.run_script("check_manifest", self.unpacked, expect=0)
        for key, name in (
            ("changed", "operator/reset_card.md"),
            ("extra", "verifier/json.py"),
            ("missing", "fixtures/cases.json"),
        ):
            path = self.unpacked / name
            path.unlink() if key == "missing" else self.write(path, "x")
            self.assertEqual(self.run_script("check_manifest", self.unpacked, expect=1).json[key], [name])
            self.run_script("check_manifest", self.unpacked, "--update", expect=0)

    def test_the_manifest_declares_every_script(self):
        manifest = json.loads((ROOT / "manifest.json").read_bytes())
        self.assertEqual(sorted(manifest["scripts"]), [f"verifier/{script}.py" for script in SCRIPTS])
        self.assertIn(f'__version__ = "{manifest["version"]}"', (VERIFIER / "open_duo/__init__.py").read_text("utf-8"))

    def test_a_damaged_module_is_exit_2_and_not_tamper(self):
        self.write(self.unpacked / "verifier/open_duo/scan.py", "def (")
        run = subprocess.run([sys.executable, self.unpacked / "verifier/verify_checkpoint.py"], capture_output=True)
        self.assertEqual((run.returncode, b"Traceback" in run.stderr), (2, False))
