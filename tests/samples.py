"""Valid inputs for tests to change one thing in. Hashes are worked out here, not by the code under test."""

import hashlib
import json
import os
import pty
import select
import shutil
import subprocess
import time
import unittest
from datetime import datetime, timedelta, timezone

from support import ScriptTest

DEPLOY = {"action": "deploy", "resource": "staging.example.invalid"}
ZEROS = "0" * 64
TEXTS = ["plain note", 'say "café"\nand go', "日本語 ✅", "a\\b\u2028c", "tab\there\\"]

needs_ssh = unittest.skipUnless(shutil.which("ssh-keygen"), "ssh-keygen is not installed")


def canonical(value, ensure_ascii=False):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=ensure_ascii).encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def a_note(number, **changes):
    text = f"{TEXTS[number % len(TEXTS)]} {number}"
    return {"id": f"e{number}", "text": text, "source": "chat", "ts": "2027-01-04T09:00:00Z", "flags": [], **changes}


def chained(contents, prev=ZEROS, ensure_ascii=False):
    lines = []
    for content in contents:
        digest = sha256(f"{prev}\n".encode() + canonical(content, ensure_ascii))
        lines.append(canonical({**content, "prev_hash": prev, "hash": digest}, ensure_ascii) + b"\n")
        prev = digest
    return lines


def a_store(count):
    return chained(a_note(number) for number in range(1, count + 1))


def head_of(line):
    return json.loads(line)["hash"]


def a_checkpoint(lines):
    entries = [line for line in lines if line.strip()]
    head = head_of(entries[-1]) if entries else ZEROS
    return {"entry_count": len(entries), "head_hash": head, "prefix_sha256": sha256(b"".join(lines))}


def a_contract(*rights, **changes):
    item = {
        "id": "ship",
        "description": "It is shipped",
        "evidenced": False,
        "required_rights": list(rights or [DEPLOY]),
    }
    return {"contract_id": "c1", "human_role": "release-manager", "required": [item], **changes}


def a_rule(rule_id, effect, priority=1, **changes):
    return {
        "id": rule_id,
        "effect": effect,
        **DEPLOY,
        "priority": priority,
        "text": "Why",
        "source": "doc.md",
        **changes,
    }


def a_request(**changes):
    terms = {"contract_id": "c1", "human_role": "release-manager", "ttl_minutes": 15, "rights": [dict(DEPLOY)]}
    return {"request_id": "req-1", **terms, **changes}


def minutes_from_now(minutes, now=None):
    return ((now or datetime.now(timezone.utc)) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def a_mandate(request=None, **changes):
    now = datetime.now(timezone.utc)
    return {
        **json.loads(json.dumps(request or a_request())),
        "issued_at": minutes_from_now(-1, now),
        "expires_at": minutes_from_now(14, now),
        "nonce": "n-1",
        "signed_by_human": True,
        "signature_note": "Approved for the release.",
        **changes,
    }


def codes(result):
    return [reason["code"] for reason in result.json["reasons"]]


def places(result):
    return [(finding["kind"], finding["line"]) for finding in result.json["findings"]]


class KeyTest(ScriptTest):
    """With real keys, made and used by stock ssh-keygen."""

    def ssh_keygen(self, *arguments, stdin=b""):
        command = ["ssh-keygen", *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, cwd=self.folder, env=self.env, capture_output=True, check=True
        ).stdout

    def new_key(self, name="key", kind="ed25519", passphrase=""):
        self.ssh_keygen("-q", "-t", kind, *(["-b", "2048"] if kind == "rsa" else []), "-N", passphrase, "-f", name)
        return self.read(f"{name}.pub").decode()

    def signed(self, document, namespace="mandate@open-duo", key="key"):
        signature = self.ssh_keygen("-Y", "sign", "-n", namespace, "-f", key, stdin=canonical(document))
        return {**document, "signature": signature.decode()}


def at_terminal(command, answers, cwd, env):
    """Run with a real pseudo-terminal, typing each answer after its prompt. Returns the exit code and the screen."""
    pid, terminal = pty.fork()
    if pid == 0:
        try:
            os.chdir(cwd)
            os.execvpe(command[0], command, env)
        finally:
            os._exit(127)
    screen, answered, waiting, deadline = b"", 0, list(answers), time.monotonic() + 60
    try:
        while select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (data := os.read(terminal, 65536)):
                break
            screen += data
            if waiting and waiting[0][0].encode() in screen[answered:]:
                answered = len(screen)
                os.write(terminal, waiting.pop(0)[1].encode())
    except OSError:
        pass  # how Linux says that the program has closed its terminal
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), screen.decode().replace("\r\n", "\n")
