"""Synthetic inputs, made from a seed, with text like real notes: quotes, newlines, backslashes and other scripts."""

import hashlib
import json
import random
from pathlib import Path

WORDS = (
    "the a of to and in is for on with not before after always never build deploy test review staging release branch "
    'cache config schema migration prefers notes `make` "draft" C:\\temp café naïve Größe '
    "日本語 설정 ✅ → 42 v2.4 \n \n-"
).split(" ")
COMPACT = {"sort_keys": True, "separators": (",", ":"), "ensure_ascii": False}
rng = random.Random()


def text(words):
    return " ".join(rng.choices(WORDS, k=words))


def write_json(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document, indent=2, ensure_ascii=False), "utf-8")


def notes(count, extra_fields=False):
    texts = [text(rng.randint(5, 60)) for _ in range(min(count, 20_000))]
    for number in range(1, count + 1):
        note = {
            "id": f"e{number}",
            "text": rng.choice(texts),
            "source": "chat",
            "ts": "2027-01-04T09:30:00Z",
            "flags": [],
        }
        if extra_fields:
            note.update(tags=rng.sample(WORDS, 2), meta={"turn": number, "pinned": number % 7 == 0})
            note.update({"score": rng.random()} if number % 10 == 0 else {})
        yield note


def snapshots(count, paths):
    """Memory files of about 6 KB, each snapshot with one line changed."""
    lines = {path: [text(12) for _ in range(80)] for path in paths}
    for number in range(1, count + 1):
        path = paths[number % len(paths)]
        lines[path][rng.randrange(80)] = text(12)
        content = "\n".join(lines[path])
        capture = {"type": "file", "path": path, "mode": 0o644, "sha256": hashlib.sha256(content.encode()).hexdigest()}
        yield {
            "id": f"e{number}",
            "text": content,
            "source": "capture",
            "ts": "2027-01-04T09:30:00Z",
            "flags": [],
            "capture": capture,
        }


def write_store(path, contents, spaced=False):
    """Also writes PATH.cp, which covers it all, and PATH.first, which covers one entry."""
    encode = json.JSONEncoder(**COMPACT).encode
    whole, head = hashlib.sha256(), "0" * 64
    with open(path, "wb") as store:
        for count, content in enumerate(contents, 1):
            prev, head = head, hashlib.sha256(f"{head}\n{encode(content)}".encode()).hexdigest()
            line = ((json.dumps if spaced else encode)({**content, "prev_hash": prev, "hash": head}) + "\n").encode()
            store.write(line)
            whole.update(line)
            if count == 1:
                write_json(f"{path}.first", {"entry_count": 1, "head_hash": head, "prefix_sha256": whole.hexdigest()})
    write_json(f"{path}.cp", {"entry_count": count, "head_hash": head, "prefix_sha256": whole.hexdigest()})


def write_policy(rule_count, right_count, ranked):
    """About half of the rights end up blocked. Unless `ranked`, one priority and no *, which every peer can express."""
    actions = ["read", "write", "deploy", "delete", "post"]
    rights = [{"action": rng.choice(actions), "resource": f"café-{n}.example.invalid/app"} for n in range(rule_count)]
    rules = [
        {"id": f"r{n}", "effect": rng.choice(["allow", "allow", "deny"]), **rng.choice(rights), "priority": 1}
        | {"text": text(10), "source": "handbook.md"}
        for n in range(rule_count)
    ]
    for rule in rules if ranked else []:
        rule["priority"] = rng.randrange(1, 5)
        rule["action"] = "*" if rng.random() < 0.1 else rule["action"]
    rules += [{**rules[0], "id": "default", "effect": "allow", "action": "*", "resource": "*", "priority": 0}] * ranked
    needed = rng.sample(rights, right_count)
    items = [
        {"id": f"i{n}", "description": text(8), "evidenced": False, "required_rights": needed[n : n + 5]}
        for n in range(0, right_count, 5)
    ]
    write_json("contract.json", {"contract_id": "c", "human_role": "release-manager", "required": items})
    write_json("policy.json", {"rules": rules})
    write_json("grants.json", {"rights": rng.sample(needed, right_count * 2 // 3)})


def settings(rule_count):
    """Mostly shell rules, as people's settings are."""
    forms = ["Bash(tool{n}:*)"] * 4 + [
        "Bash(git verb{n} *)",
        "Bash(npm run task{n})",
        "WebFetch(domain:h{n}.example.invalid)",
    ]
    forms += ["Read(./data{n}/**)", "Edit(**/gen{n}/*.py)", "mcp__server{n}__get"]
    rules = [rng.choice(forms).format(n=n) for n in range(rule_count)]
    tenth = rule_count // 10
    return {"permissions": {"deny": rules[:tenth], "ask": rules[tenth : 2 * tenth], "allow": rules[2 * tenth :]}}
