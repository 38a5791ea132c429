#!/usr/bin/env python3
"""Measure every script beside its peers, and print the table of docs/performance.md.

    python3 tests/bench/run.py [--seed N] [GROUP ...]

It needs Linux, a package index, openssl, ssh-keygen, and about 8 GB in the temporary folder.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import inputs
from measure import Job, compare

HERE = Path(__file__).resolve().parent
VERIFIER = HERE.parent.parent / "verifier"
PEERS = ["cedarpy==4.12.2", "regopy==1.5.2", "pycasbin==2.8.0", "orjson==3.13.0", "atelya-attest==0.1.1"]
PYTHON = "empty/bin/python"  # a venv with nothing installed
STORE_SIZES = (100, 300_000, 3_000_000)


def script(name, *arguments):
    return [PYTHON, VERIFIER / f"{name}.py", *arguments]


def ours(name, *arguments, label=None, **options):
    return Job(f"**{label or name}**", *script(name, *arguments), **options)


def peer(label, name, *paths, **options):
    return Job(
        label,
        PYTHON if name in ("json_load", "plain_loop") else "peers/bin/python",
        HERE / "peers.py",
        name,
        *paths,
        **options,
    )


def bare_start():
    return Job("bare Python start", PYTHON, "-c", "pass")


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def removing(*paths):
    return lambda: call("rm", "-rf", *paths)


def verified(output):
    return b"VERIFIED" in output or sys.exit(f"not verified: {output[:500]}")


def store_of(count):
    path = f"notes-{count}"
    if not os.path.exists(path):
        inputs.write_store(path, inputs.notes(count))
        os.sync()
    return path


def verify_job(store, label="verify_checkpoint"):
    return Job(label, *script("verify_checkpoint", store, f"{store}.cp"), answer=verified)


def policy():
    files = ["contract.json", "policy.json", "grants.json"]
    arguments = [f"--{name.removesuffix('.json')}={name}" for name in files]

    def blocked(output):
        return [[right["action"], right["resource"]] for right in json.loads(output)["request"]["rights"]]

    for rules, rights in ((20, 5), (10_000, 1_000), (100_000, 10_000)):
        for ranked in (False, True):
            inputs.write_policy(rules, rights, ranked)
            engines = [peer(name, name, *files, answer=json.loads) for name in ("pycasbin", "cedarpy", "regopy")]
            compare(
                f"{rules:,} rules, {rights:,} rights" + ", with priorities and `*`" * ranked,
                ours("contract_diff", *arguments, exit_code=3, answer=blocked),
                *([] if ranked else engines),
                peer("`json.load` alone", "json_load", *files),
            )


def verify():
    def beside_loop(work, store, *more):
        plain = peer("plain loop", "plain_loop", store, f"{store}.cp", answer=verified)
        compare(work, verify_job(store, "**verify_checkpoint**"), plain, *more)

    for count in STORE_SIZES:
        store = store_of(count)
        more = [peer("orjson loop", "orjson_loop", store, f"{store}.cp", answer=verified)]
        if count < max(STORE_SIZES):
            Path("events").write_text("".join(json.dumps({"op": "add", **note}) + "\n" for note in inputs.notes(count)))
            call("peers/bin/atelya-attest", "attest", "events", "--out", f"attested-{count}")
            more.append(Job("atelya-attest", "peers/bin/atelya-attest", "verify", f"attested-{count}", answer=verified))
        beside_loop(
            f"{count:,} entries", store, *more, Job("`openssl dgst -sha256`", "openssl", "dgst", "-sha256", store)
        )
    for work, contents, spaced in (
        ("300,000 entries, spaced JSON", inputs.notes(300_000), True),
        ("300,000 entries, extra fields", inputs.notes(300_000, extra_fields=True), False),
        ("20,000 memory captures", inputs.snapshots(20_000, ["/a.md", "/b.md"]), False),
    ):
        inputs.write_store("other", contents, spaced)
        beside_loop(work, "other")


def split():
    for count in STORE_SIZES:
        store, work = store_of(count), f"{count:,} entries"
        compare(work, ours("make_checkpoint", store, "--out", "cp", before=removing("cp")), verify_job(store))
        then_copy = f"{shlex.join(verify_job(store).command)} && cp {store} copy"
        compare(
            work,
            ours("quarantine", store, f"{store}.cp", "--out-dir", "out", before=removing("out")),
            Job("verify, then `cp`", "sh", "-c", then_copy, before=removing("copy")),
            Job("verify, `cp`, `sync`", "sh", "-c", f"{then_copy} && sync copy", before=removing("copy")),
        )
    removing("out", "copy")()


def growth():
    for count in (100, 30_000, 300_000):
        store, work = store_of(count), f"{count:,} entries"
        call("sh", "-c", f"sed {count // 2}d {store} > tampered")
        compare(f"{work}, one deleted", ours("verify_checkpoint", "tampered", f"{store}.cp", exit_code=1))
        compare(
            f"{work}, all set aside",
            ours("quarantine", store, f"{store}.first", "--out-dir", "out", before=removing("out")),
        )
        compare(work, ours("review_memory", store))
        compare(work, ours("readmit_entries", "out", "--ids", "..", "--to", "new", before=removing("new")))


def append():
    def to(store, label):
        size = os.path.getsize(store)
        return Job(label, *script("append_entry", store, "--text", "a note"), before=lambda: os.truncate(store, size))

    Path("empty-store").touch()
    for count in STORE_SIZES[1:]:
        job = to(store_of(count), "**append_entry**")
        compare(f"{count:,} entries", job, to("empty-store", "to an empty store"))
        job.before()


def memory():
    paths = [os.path.abspath(f"project/.claude/rules/{number}.md") for number in range(20)]
    os.makedirs("project/.claude/rules", exist_ok=True)
    for count in (50, 5_000, 50_000):
        inputs.write_store("history", inputs.snapshots(count, paths))
        for path in paths:
            Path(path).write_text(inputs.text(1000), "utf-8")
        removing("cp")()
        call(*script("capture_memory", "history", "--project", "project"))
        call(*script("make_checkpoint", "history", "--out", "cp"))
        work = f"{count:,} snapshots of 20 files, nothing changed"
        compare(work, ours("capture_memory", "history", "--project", "project"), bare_start())
        compare(work, ours("restore_memory", "history", "cp", "--project", "project"))


def mandates():
    now, right = datetime.now(timezone.utc), {"action": "deploy", "resource": "staging.example.invalid"}
    request = {"request_id": "r", "contract_id": "c", "human_role": "ops", "ttl_minutes": 600, "rights": [right]}
    times = {"issued_at": now.isoformat(), "expires_at": (now + timedelta(hours=9)).isoformat()}
    mandate = {**request, **times, "nonce": "n-1", "signed_by_human": True, "signature_note": "ok"}
    call("ssh-keygen", "-t", "ed25519", "-N", "", "-f", "key")
    Path("signed").write_text(json.dumps(mandate, **inputs.COMPACT))
    call("ssh-keygen", "-Y", "sign", "-n", "mandate@open-duo", "-f", "key", "signed")
    Path("signers").write_text("ops " + Path("key.pub").read_text())
    inputs.write_json("request.json", request)
    inputs.write_json("mandate.json", {**mandate, "signature": Path("signed.sig").read_text()})
    files = ["--request", "request.json", "--mandate", "mandate.json", "--used-nonces", "used"]
    stock = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "ops", "-n", "mandate@open-duo", "-s", "signed.sig"]

    compare("one right", ours("review_request", "request.json"), bare_start())
    for count in (10, 100_000, 1_000_000):
        size = Path("used").write_text("".join(f"{inputs.rng.getrandbits(128):032x}\n" for _ in range(count)))
        os.sync()
        use = ["--signers", "signers", "--role", "ops", "--right", *right.values()]
        compare(f"{count:,} used nonces", ours("check_mandate", *files), bare_start())
        redeem = ours("redeem_mandate", *files, *use, before=lambda size=size: os.truncate("used", size))
        compare(
            f"{count:,} used nonces",
            redeem,
            bare_start(),
            *[Job("`ssh-keygen` alone", *stock, stdin="signed")] * (count == 10),
        )


def claude_code():
    for count in (20, 400, 4_000):
        inputs.write_json("project/.claude/settings.local.json", inputs.settings(count))
        work = f"{count:,} rules"
        compare(work, ours("explain_permissions", "--project", "project"), bare_start())
        right = ["--right", "Bash", "cd src && unknown-tool --flag 2>&1 | tail -n 20"]
        compare(
            f"{work}, one command",
            ours("explain_permissions", "--project", "project", *right, exit_code=3),
            bare_start(),
        )

    inputs.write_json("project/.claude/settings.local.json", inputs.settings(400))
    block = json.loads(call(*script("claude_hook", "--print-settings")))["hooks"]
    call_made = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_use_id": "toolu_last"}
    use = {"type": "tool_use", "id": "toolu_last", "name": "Bash", "input": call_made["tool_input"]}
    last_row = json.dumps({"type": "assistant", "message": {"id": "msg_last", "content": [use]}}, separators=(",", ":"))
    for rows in (10, 10_000, 100_000):
        earlier = json.dumps({"type": "user", "message": {"content": inputs.text(150)}}) + "\n"
        Path("transcript").write_text(earlier * rows + last_row + "\n")
        common = {
            "session_id": "s",
            "cwd": os.path.abspath("project"),
            "transcript_path": os.path.abspath("transcript"),
        }
        events = {
            "PreToolUse": call_made,
            "PostToolBatch": {"tool_calls": [{**call_made, "tool_response": inputs.text(200)}]},
        }
        for event, details in events.items():
            inputs.write_json("event.json", {**common, "hook_event_name": event, **details})
            command = shlex.split(block[event][0]["hooks"][0]["command"].partition(" || ")[0])
            hook = Job("**claude_hook**", *command, stdin="event.json", cpu_only=True)
            compare(f"{event}, {rows:,} transcript rows, by CPU", hook, bare_start())


def manifest():
    compare("the zip", ours("check_manifest"), bare_start())


GROUPS = {
    group.__name__: group for group in (policy, verify, split, growth, append, memory, mandates, claude_code, manifest)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="by default a new one, so that nothing is tuned to it"
    )
    args = parser.parse_args()
    groups = [GROUPS.get(name) or parser.error(f"no group {name}") for name in args.groups or GROUPS]
    inputs.rng.seed(args.seed)
    scratch = tempfile.mkdtemp(prefix="open-duo-bench-")
    try:
        os.chdir(scratch)
        call(sys.executable, "-m", "venv", "--without-pip", "empty")
        if policy in groups or verify in groups:
            call(sys.executable, "-m", "venv", "--without-pip", "peers")
            call(sys.executable, "-m", "pip", "--python", "peers/bin/python", "install", *PEERS)
        os.environ["HOME"] = scratch
        for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH"):
            os.environ.pop(name, None)
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, seed {args.seed}\n")
        print("| Work | Program | Wall ms | CPU ms | Peak MB | Ratio |\n|---|---|--:|--:|--:|---|")
        for group in groups:
            group()
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
