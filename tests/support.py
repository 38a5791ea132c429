"""Run the scripts as a user does: a whole process, in a scratch folder, with a scratch home."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERIFIER = ROOT / "verifier"
FIXTURES = ROOT / "fixtures"

# For the few tests that call a pure function thousands of times.
sys.path.insert(0, str(VERIFIER))


class Result:
    def __init__(self, process):
        self.exit_code = process.returncode
        self.stdout_bytes = process.stdout or b""
        self.stdout = self.stdout_bytes.decode()
        self.stderr = (process.stderr or b"").decode()

    @property
    def json(self):
        return json.loads(self.stdout)

    def printed_command(self, script):
        """The arguments of the first command for `script` that the run told its user to paste."""
        for line in (self.stdout + self.stderr).splitlines():
            if line.lstrip().startswith("python3 ") and f"{script}.py" in line:
                return shlex.split(line)[2:]
        raise AssertionError(f"no {script} command in:\n{self.stdout}{self.stderr}")


class ScriptTest(unittest.TestCase):
    """`self.folder` is the current folder of every run and `self.home` its HOME."""

    maxDiff = None

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="open-duo-")).resolve()
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        self.home, self.folder = self.root / "home", self.root / "work"
        self.home.mkdir()
        self.folder.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}

    def write(self, path, content):
        """Write bytes, text or a JSON value under `self.folder`, and return the whole path."""
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content, indent=2)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, path):
        return (self.folder / path).read_bytes()

    def command(self, script, *arguments):
        return [sys.executable, str(VERIFIER / f"{script}.py"), *map(str, arguments)]

    def run_script(self, script, *arguments, stdin=b"", expect=None, **options):
        options = {"cwd": self.folder, "env": self.env, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        result = Result(subprocess.run(self.command(script, *arguments), input=stdin, timeout=120, **options))
        self.assertNotIn("Traceback", result.stderr)
        self.assertNotIn("internal fault", result.stderr)
        if expect is not None:
            self.assertEqual(result.exit_code, expect, result.stdout + result.stderr)
        return result

    def assert_refused(self, result, *words):
        """Exit 2, no partial output, and a message that holds each of `words`."""
        self.assertEqual((result.exit_code, result.stdout), (2, ""), result.stderr)
        for word in words:
            self.assertIn(word, result.stderr)
