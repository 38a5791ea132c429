"""Drive the real Claude Code client against the mock: one run of `claude -p`, a stream of prompts, or a terminal."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from mock_api import MockApi

CLIENT = "/opt/claude"
PRODUCT = Path("/opt/open-duo")
MANAGED = Path("/etc/claude-code")
STREAM = ("--output-format", "stream-json", "--verbose")
PATIENCE = 75  # seconds; enough for a prompt scheduled for the next minute

if [name for _, name in socket.if_nameindex()] != ["lo"] or not PRODUCT.is_dir():
    raise SystemExit("These tests start a real client, and only inside the sandbox. Use tests/client/run.sh.")


def wait_until(condition, describe):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain:\n{describe()}")
        time.sleep(0.05)


class Output:
    """What a client printed. With STREAM, `events` holds the same, parsed."""

    def __init__(self, stdout, stderr=""):
        self.stdout, self.stderr = stdout, stderr
        self.events = [json.loads(line) for line in stdout.split("\n")[:-1] if line.startswith("{")]

    @property
    def turns(self):
        """The closing event of each turn that has ended."""
        return [event for event in self.events if event["type"] == "result"]

    @property
    def tool_results(self):
        contents = [event["message"]["content"] for event in self.events if event["type"] == "user"]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [block for block in blocks if block["type"] == "tool_result"]


class ClientTest(unittest.TestCase):
    """Each test has a new home, a trusted project, an empty managed folder and a mock of its own."""

    maxDiff = None

    def setUp(self):
        self.root = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        self.addCleanup(subprocess.run, ["find", MANAGED, "-mindepth", "1", "-delete"], check=True)
        self.api = MockApi()
        self.addCleanup(self.api.stop)
        self.home = self.root / "home"
        self.config = self.home / ".claude"
        for folder in (self.config, self.root / "tmp", self.root / "bin"):
            folder.mkdir(parents=True)
        self.env = {
            "PATH": f"{self.root}/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "ANTHROPIC_API_KEY": "mock",
            "ANTHROPIC_BASE_URL": self.api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.use_project(self.root / "work" / "project")

    def use_project(self, folder, trusted=True):
        """Start clients in `folder` from now on, past the first-run questions."""
        self.project = folder
        folder.mkdir(parents=True, exist_ok=True)
        answers = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": ["mock"], "rejected": []},
            "projects": {str(folder): {"hasTrustDialogAccepted": trusted}},
        }
        self.write(self.home / ".claude.json", answers)

    def write(self, path, content):
        """Write text or a JSON value. A relative path is inside the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def execute(self, *command, expect=0):
        process = subprocess.run(
            command, cwd=self.project, env=self.env, input="", capture_output=True, text=True, timeout=PATIENCE
        )
        self.assertEqual(process.returncode, expect, process.stdout + process.stderr)
        return process

    def git(self, *arguments):
        return self.execute("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments)

    def run_script(self, script, *arguments, expect=0):
        return self.execute(sys.executable, PRODUCT / "verifier" / f"{script}.py", *arguments, expect=expect)

    def claude(self, steps=(), *flags, prompt="go", mode="default", output=STREAM, **subagents):
        """One run of `claude -p`, in which the model takes `steps`. With `mode=None` the settings choose."""
        self.api.play(steps, **subagents)
        mode_flags = ("--permission-mode", mode) if mode else ()
        process = self.execute(CLIENT, "-p", prompt, *output, *mode_flags, *flags)
        return Output(process.stdout, process.stderr)


class Conversation:
    """A `claude -p` that stays open for further prompts, as under the SDK."""

    def __init__(self, test, *flags):
        descriptor, name = tempfile.mkstemp(dir=test.root)
        self.log = Path(name)
        self.process = subprocess.Popen(
            [CLIENT, "-p", "--input-format", "stream-json", *STREAM, "--permission-mode", "default", *flags],
            cwd=test.project,
            env=test.env,
            stdin=subprocess.PIPE,
            stdout=descriptor,
            stderr=descriptor,
            start_new_session=True,
        )
        os.close(descriptor)
        test.addCleanup(self.close)

    @property
    def output(self):
        return Output(self.log.read_text(errors="replace"))

    def say(self, prompt):
        """Send a prompt and wait for the end of a turn."""
        turns = len(self.output.turns)
        line = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())
        self.wait_for_turns(turns + 1)

    def wait_for_turns(self, count):
        wait_until(lambda: len(self.output.turns) >= count, self.log.read_text)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Terminal:
    """The terminal interface, in tmux, so that a test reads the screen that a person would see."""

    def __init__(self, test):
        self.test, self.socket = test, tempfile.mkdtemp(dir=test.root) + "/tmux"
        command = shlex.join([CLIENT, "--permission-mode", "default"])
        self.tmux("new-session", "-d", "-x", "200", "-y", "100", command)
        test.addCleanup(self.tmux, "kill-server")
        self.wait_for("for shortcuts")

    def tmux(self, *arguments):
        return self.test.execute("tmux", "-u", "-S", self.socket, *arguments).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), self.screen)

    def say(self, prompt):
        self.tmux("send-keys", "-l", prompt)
        self.wait_for(prompt.lstrip("!"))
        self.tmux("send-keys", "Enter")
