"""Turn decisions into the policy.json and grants.json that contract_diff.py reads."""

from __future__ import annotations

import os

from .. import cli, common, files
from . import decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .decision import Decision

    Decisions = dict[tuple[str, str], Decision]

_MARK = {"derived_from": "Claude Code settings, by explain_permissions.py"}


def documents(decisions: Decisions) -> dict[str, common.Json]:
    """Exact rules for just these rights, at one priority. A right is granted only where the settings allow it."""
    rules: list[common.Json] = []
    grants = []
    for (action, resource), verdict in decisions.items():
        right = {"action": action, "resource": resource}
        if verdict.outcome == decision.UNKNOWN:
            continue
        # Beside a deny or an ask, an allow rule is one that it swallows: a contradiction, which no grant resolves.
        has_allow = any(rule.list == "allow" for rule in verdict.rules)
        if verdict.outcome == decision.RUNS or has_allow:
            grants.append(right)
        for rule in verdict.rules:
            # An ask on its own permits the call once a person grants it.
            effect = "deny" if rule.list == "deny" or (rule.list == "ask" and has_allow) else "allow"
            about = {"id": f"{rule.list}-{len(rules) + 1}", "text": rule.text, "source": rule.file}
            rules.append({**right, **about, "effect": effect, "priority": 0})
    return {"policy.json": {**_MARK, "rules": rules}, "grants.json": {**_MARK, "rights": grants}}


def write(decisions: Decisions, folder: str) -> str | None:
    """Write both files. Those of an earlier run move to a numbered folder, which is returned."""
    os.makedirs(folder, exist_ok=True)
    contents = {os.path.join(folder, name): cli.as_json(value).encode() for name, value in documents(decisions).items()}
    policy_path, grants_path = contents
    with files.NewFile(policy_path) as policy, files.NewFile(grants_path) as grants:
        for new in (policy, grants):
            new.file.write(contents[new.path])
            new.finish()
        earlier = {path: _earlier_output(path) for path in contents if os.path.lexists(path)}
        if earlier == contents:
            return None
        kept_in = files.new_numbered_folder(folder, "earlier") if earlier else None
        # The grants leave first and come back last, so a kill never leaves them beside another run's policy.
        for path in sorted(earlier):
            os.rename(path, os.path.join(kept_in or "", os.path.basename(path)))
        policy.publish()
        grants.publish()
    return kept_in


def _earlier_output(path: str) -> bytes:
    """Only what this script wrote may be moved: anything else could be an operator's real policy."""
    data = common.read_bytes(path)
    if os.path.islink(path) or not data.startswith(cli.as_json(_MARK).encode().rstrip(b"}\n")):
        raise common.Error(f"{path} was not written by this script, and is never replaced. Use another --out-dir.")
    return data
