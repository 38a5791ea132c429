"""A project with memory, and the store and checkpoint for it, kept outside."""

import json
import os
import re

from samples import a_checkpoint, chained
from support import ScriptTest

PROJECT = ["--project", "."]
STORE, CHECKPOINT, OUT = "../store.jsonl", "../checkpoint.json", "../out"
APPLY = ["restore_memory", STORE, CHECKPOINT, *PROJECT, "--apply", "--out-dir", OUT]


def tree(*folders):
    """Every file's bytes and mode, and every link's target."""
    paths = [
        os.path.join(top, name) for folder in folders for top, below, names in os.walk(folder) for name in below + names
    ]
    found = {path: os.readlink(path) for path in paths if os.path.islink(path)}
    for path in set(filter(os.path.isfile, paths)) - found.keys():
        with open(path, "rb") as file:
            found[path] = (file.read(), os.stat(path).st_mode)
    return found


class MemoryTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.auto = self.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(self.folder)) / "memory"
        self.outside = self.root / "outside"
        self.write("CLAUDE.md", "# Project\n- Use tabs.\n")
        self.write(self.outside / "secret.md", "TOP SECRET\n")

    def capture(self, *roots, expect=0):
        return self.run_script("capture_memory", STORE, *(roots or PROJECT), expect=expect)

    def set_up(self, *roots):
        self.capture(*roots)
        self.run_script("make_checkpoint", STORE, "--out", CHECKPOINT, expect=0)

    def compare(self, *options, expect=None):
        return self.run_script("restore_memory", STORE, CHECKPOINT, *(options or PROJECT), expect=expect)

    def apply(self, *options, expect=0):
        return self.run_script(*APPLY, *options, expect=expect)

    def follow(self, result, script, expect=0):
        """Run the command for `script` that `result` printed."""
        return self.run_script(script, *result.printed_command(script), expect=expect)

    def changes(self, result):
        return {os.path.relpath(change["path"], self.folder): change["change"] for change in result.json["changes"]}

    def entries(self):
        return [json.loads(line) for line in self.read(STORE).split(b"\n")[:-1]]

    def forge(self, edit):
        """Rewrite the store and its checkpoint, as if a person had checkpointed what an agent wrote."""
        contents = [{key: value for key, value in entry.items() if "hash" not in key} for entry in self.entries()]
        lines = chained(edit(contents))
        self.write(STORE, b"".join(lines))
        self.write(CHECKPOINT, a_checkpoint(lines))

    def memory(self):
        return tree(self.folder, self.home)

    def kept(self, folder=OUT):
        return [content[0] for content in tree(self.folder / folder).values() if isinstance(content, tuple)]
