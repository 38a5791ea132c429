"""pip install, from a wheel and from a git URL. It needs a package index for setuptools, so .ci/run starts it."""

import json
import shlex
import shutil
import subprocess
import sys

from support import FIXTURES, ROOT, VERIFIER, ScriptTest


class InstallTest(ScriptTest):
    def run_ok(self, *command, expect=0, stdin=b""):
        run = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, input=stdin)
        self.assertEqual(run.returncode, expect, run.stdout + run.stderr)
        return run.stdout.decode(), run.stderr.decode()

    def pip(self, *arguments):
        subprocess.run(
            [self.venv / "bin/python", "-m", "pip", "--quiet", *arguments],
            cwd=self.root,
            check=True,
            capture_output=True,
        )

    def setUp(self):
        super().setUp()
        self.venv = self.root / "a venv"
        self.run_ok(sys.executable, "-m", "venv", self.venv)
        self.run_ok("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT, self.root / "clone")
        self.site = next(self.venv.glob("lib/*/site-packages"))
        self.before = set(self.site.iterdir())

    def test_from_a_wheel(self):
        self.pip("wheel", "./clone", "--wheel-dir", "wheels")
        self.pip("install", "--no-index", *self.root.glob("wheels/*.whl"))
        self.check_installed()

    def test_from_a_git_url(self):
        self.pip("install", f"git+{(self.root / 'clone').as_uri()}")
        self.check_installed()

    def check_installed(self):
        shutil.rmtree(self.root / "clone")
        added = sorted(path.name for path in set(self.site.iterdir()) - self.before)
        self.assertEqual(added, ["open_duo", "open_duo-0.1.0.dist-info"])
        command = str(self.venv / "bin/open-duo")
        self.assertEqual(self.run_ok(command, "--version")[0], "open-duo 0.1.0\n")
        listing = self.run_ok(command, "--help")[0]
        for script in VERIFIER.glob("*.py"):
            name = script.stem.replace("_", "-")
            self.assertIn(f"\n  {name} ", listing)
            self.assertIn(
                f"usage: open-duo {name}",
                self.run_ok(command, name, "--help", expect=2 * (name == "redeem-mandate"))[0],
            )
        self.assertIn("usage: open-duo review-memory", self.run_ok(command, "review_memory.py", "--help")[0])
        folder = self.site / self.run_ok(command, "path")[0].strip()
        for path in (*ROOT.glob("skills/*/SKILL.md"), *ROOT.glob("operator/*")):
            self.assertEqual((folder / path.relative_to(ROOT)).read_bytes(), path.read_bytes())

        self.check_both_duos([command])
        self.check_both_duos([str(self.venv / "bin/python"), "-m", "open_duo"])
        self.env["PATH"] = f"{self.venv}/bin:{self.env['PATH']}"
        self.check_both_duos(["open-duo"])
        self.check_hook()

    def check_both_duos(self, start):
        """The commands that a run prints start the same way, and work."""
        inputs = [f"--{name}={FIXTURES}/deadlock/{name}.json" for name in ("contract", "policy", "grants")]
        store = [FIXTURES / "reset/store_contaminated.jsonl", FIXTURES / "reset/checkpoint.json"]
        for arguments, expect in ((["contract-diff", *inputs], 3), (["verify-checkpoint", *store], 0)):
            printed = self.run_ok(*start, *arguments, expect=expect)[1].splitlines()[-2:]
            self.assertEqual([shlex.split(line)[: len(start)] for line in printed], [start] * 2)
            self.run_ok("sh", "-c", "\n".join(printed))

    def check_hook(self):
        block = json.loads(self.run_ok("open-duo", "claude-hook", "--print-settings", "--store", "../store")[0])
        event = {
            "hook_event_name": "PostToolBatch",
            "session_id": "s",
            "cwd": str(self.folder),
            "transcript_path": "none",
        }
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "t"}
        event["tool_calls"] = [{**call, "tool_response": "Permission to use Bash with command ls has been denied."}]
        self.write(".claude/settings.json", {"permissions": {"deny": ["Bash(ls)"]}})
        self.write("CLAUDE.md", "a note")
        self.env["CLAUDE_PROJECT_DIR"] = str(self.folder)

        def fire(name):
            hooks = [hook["command"] for group in block["hooks"][name] for hook in group["hooks"]]
            stdin = json.dumps({**event, "hook_event_name": name}).encode()
            return "".join(self.run_ok("sh", "-c", hook, stdin=stdin)[0] for hook in hooks)

        self.assertIn("Bash(ls)", fire("PostToolBatch"))
        fire("SessionStart")
        self.assertIn(b"a note", self.read("../store"))
