"""The real client still does what tests/data/permission_observations.json records, and the advice works."""

import json
import shutil
import subprocess
import sys

from harness import CLIENT, MANAGED, PATIENCE, PRODUCT, STREAM, ClientTest, Output
from mock_api import bash, call

sys.path.append(str(PRODUCT / "tests"))
import permission_cases

# Only the decision matters, so no command is run: the client hands each to this, which starts the MCP server alone.
SHELL_PREFIX = '#!/bin/sh\ncase "$1" in *mcp_server.py*) exec sh -c "$1";; esac\n'
MCP_SERVER = """
import json, sys
results = {
    "initialize": {
        "protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "demo", "version": "1"}
    },
    "tools/list": {"tools": [{"name": "get_item", "inputSchema": {"type": "object"}}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"], {"content": []})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def letter(row):
    """What became of a call, from its result's row in the transcript."""
    text, decision = str(row["message"]["content"]), row.get("permissionDecision", {}).get("decision")
    if row.get("toolDenialKind") in ("user-rejected", "automode-unavailable"):
        return "a"  # nobody and no classifier is there to answer
    if decision == "reject" or "No such tool" in text or "denied by permission rule" in text:
        return "d"
    return "r" if decision == "accept" else "-"


class Recorded(ClientTest):
    def observe(self, table, setup):
        root = self.root / "stage"
        shutil.rmtree(root, ignore_errors=True)
        self.execute("find", MANAGED, "-mindepth", "1", "-delete")
        stage = permission_cases.Stage(root, MANAGED, setup)
        self.git("init", "-q", stage.project)
        prefix = self.write(self.root / "prefix", SHELL_PREFIX)
        prefix.chmod(0o755)
        self.env.update(HOME=str(stage.home), CLAUDE_CODE_SHELL_PREFIX=str(prefix))

        calls = [call(tool, **tool_input) for tool, tool_input in stage.calls(table)]
        flags = ["--permission-mode", stage.mode] if stage.mode else []
        if any(one["name"].startswith("mcp__") for one in calls):
            server = {"command": "python3", "args": [str(self.write(self.root / "mcp_server.py", MCP_SERVER))]}
            flags += ["--mcp-config", json.dumps({"mcpServers": {"demo": server}})]
        self.api.play([calls[at : at + 25] for at in range(0, len(calls), 25)])
        # Not self.claude(): where the mock lacks a classifier the client exits 1, after it has decided every call.
        command = [CLIENT, "-p", "go", *STREAM, *flags]
        options = {"input": "", "capture_output": True, "text": True, "timeout": PATIENCE}
        process = subprocess.run(command, cwd=stage.cwd, env=self.env, **options)
        output = Output(process.stdout, process.stderr)

        own = [event for event in output.events if event["type"] == "assistant" and not event["parent_tool_use_id"]]
        ids = [block["id"] for event in own for block in event["message"]["content"] if block["type"] == "tool_use"]
        lines = [
            line for path in stage.home.glob(".claude/projects/*/*.jsonl") for line in path.read_bytes().splitlines()
        ]
        rows = [row for row in map(json.loads, lines) if "sourceToolAssistantUUID" in row]
        by_id = {row["message"]["content"][0]["tool_use_id"]: row for row in rows}
        self.assertEqual(len(ids), len(calls), output.stderr)
        return [letter(by_id[one]) for one in ids]

    def test_the_client_does_what_was_recorded(self):
        for table, setup, observed, _ in permission_cases.columns():
            with self.subTest(table=table["name"], setup=setup):
                self.assertEqual(permission_cases.differences(table, observed, self.observe(table, setup)), [])


class Advice(ClientTest):
    def test_a_dead_deny_holds_once_it_is_written_as_the_script_says(self):
        def runs_under(rule):
            self.write(".claude/settings.json", {"permissions": {"allow": ["Bash"], "deny": [rule]}})
            (self.project / "note").unlink(missing_ok=True)
            self.claude([bash("echo text | tee note")])
            return (self.project / "note").exists()

        for dead in ("Write:note", "Bash(echo *|tee*)", "Bash(tee :*)", "Edit({note,memo})"):
            with self.subTest(dead):
                self.assertTrue(runs_under(dead))
                (finding,) = json.loads(self.run_script("explain_permissions", expect=3).stdout)["dead_rules"]
                self.assertFalse(runs_under(finding["fix"].removeprefix("Change it to ").rstrip(".").split(" and ")[0]))
