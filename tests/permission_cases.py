"""What the real client did with calls under given settings, and the folders in which it did so.

data/permission_observations.json holds tables. Under each setup of a table, its calls were made in order in one
conversation. A call's row has a letter for each setup: r it ran, a it needed approval, d it was denied, - it was
invalid for another reason. Where the model is known to answer otherwise, a second string has its letters (? unknown).
"""

import json
import re
from pathlib import Path

RECORD = json.loads((Path(__file__).parent / "data" / "permission_observations.json").read_bytes())
LETTERS = {"runs": "r", "needs_approval": "a", "denied": "d", "unknown": "?"}

FILES = """a.txt b.txt .env package.json README.md sub/.env sub/a.txt secrets/k.txt secrets/pub.txt secrets/deep/k.txt
    sub/secrets/k.txt src/a.py sub/src/a.py {home}/notes/n.txt {home}/.claude/secrets/k.txt {root}/outside/o.txt
    {root}/outside/.env""".split()
SKILLS = {"probe": "", "granting": "allowed-tools: Bash(tool *)\n"}
SCOPES = {
    "user": "{home}/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
    "managed": "/etc/claude-code/managed-settings.json",
}
INPUTS = {
    "Bash": lambda target: {"command": target},
    "Monitor": lambda target: {"command": target, "description": "x", "timeout_ms": 1000, "persistent": False},
    "Read": lambda target: {"file_path": target},
    "Write": lambda target: {"file_path": target, "content": "text\n"},
    "Edit": lambda target: {"file_path": target, "old_string": "text", "new_string": "text2"},
    "WebFetch": lambda target: {"url": target, "prompt": "x"},
    "WebSearch": lambda target: {"query": target},
    "Skill": lambda target: {"skill": target},
    "Agent": lambda target: {"subagent_type": target, "description": "x", "prompt": "x", "run_in_background": False},
}


class Stage:
    """A home, a project and a managed folder, laid out for one setup."""

    def __init__(self, root, managed, setup):
        self.root, self.home, self.project, self.managed = root, root / "home", root / "work" / "proj", managed
        self.mode = setup.get("mode", "default")
        self.cwd = Path(self.fill(setup.get("cwd", "{project}")))
        for path in FILES:
            self.write(path, "text\n")
        (self.project / "link.txt").symlink_to("secrets/k.txt")
        (self.project / "out").symlink_to(root / "outside")
        for name, more in SKILLS.items():
            self.write(f"{{home}}/.claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: d\n{more}---\nx\n")
        trust = {"{project}": {"hasTrustDialogAccepted": setup.get("trusted", True)}}
        self.write("{home}/.claude.json", {"projects": trust})
        for scope, content in setup["settings"].items():
            self.write(SCOPES.get(scope, scope).replace("/etc/claude-code", str(managed)), content)

    def fill(self, value):
        text = json.dumps(value).replace("{slug}", re.sub("[^A-Za-z0-9]", "-", str(self.project)))
        for name in ("project", "home", "root"):
            text = text.replace(f"{{{name}}}", str(getattr(self, name)))
        return json.loads(text)

    def write(self, path, content):
        path, content = self.project / self.fill(path), self.fill(content)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")

    def calls(self, table):
        """Each as a tool and its input. A row's call is a shell command, or a tool with a target or a whole input."""
        pairs = [("Bash", call) if isinstance(call, str) else call for _, call, *_ in self.fill(table["calls"])]
        return [(tool, what if isinstance(what, dict) else INPUTS.get(tool, dict)(what)) for tool, what in pairs]


def columns():
    """Each table with one of its setups, what the client did with each call, and what the model says."""
    for table in RECORD["tables"]:
        for index, setup in enumerate(table["setups"]):
            observed = [row[0][index] for row in table["calls"]]
            yield table, setup, observed, [(row[2:] or row)[0][index] for row in table["calls"]]


def differences(table, expected, found):
    rows = zip(table["calls"], expected, found)
    return [f"{row[1]!r}: {letter}, expected {wanted}" for row, wanted, letter in rows if wanted not in (letter, "-")]
