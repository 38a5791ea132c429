"""The 60-second card, filled in. Whatever the request says stands behind a bar, wrapped here, never by the terminal."""

from __future__ import annotations

import hashlib
import re
import unicodedata

from . import display, policy
from .fields import Fields
from .request import Request

WIDTH = 79
LABEL_WIDTH = 12
LONG_LIFETIME_MINUTES = 60
LONGEST_TYPED_RESOURCE = 40
MOST_CLAIMS = 6


def code_for(resource: str) -> str | None:
    """What to type back in place of a resource that is long or hard to type."""
    if len(resource) <= LONGEST_TYPED_RESOURCE and resource.isascii() and display.visible(resource.strip()) == resource:
        return None
    return hashlib.sha256(resource.encode()).hexdigest()[:6]


def render(asked: Request, document: Fields) -> str:
    """`document` is the ContractDiff that held the request, or the bare request."""
    missing, contradictions, rules = (
        document.objects(key) if key in document.members else []
        for key in ("missing_rights", "contradictions", "rules")
    )
    lines = ["REQUEST FOR APPROVAL. Text behind a | comes from the requester.", ""]
    lines += _field("For role", asked.human_role)
    for number, (action, resource) in enumerate(asked.rights, 1):
        lines += _field(f"Action {number}", f'"{action}"') + _field(f"Resource {number}", f'"{resource}"')
        if code := code_for(resource):
            lines.append(f"{'':{LABEL_WIDTH}}(code {code})")
    lines += _field("Minutes", str(asked.ttl_minutes))
    lines += (
        _field("Subject", asked.subject) if asked.subject else [f"{'Subject':{LABEL_WIDTH}}none: tied to no commit"]
    )
    lines += _field("Contract", display.shorten(asked.contract_id))
    lines += _field("Request", display.shorten(asked.request_id))

    if claims := _claims(document, missing + contradictions, rules):
        lines += ["", "The agent claims, and nobody has checked:", *claims]
    if alerts := _alerts(asked, missing, contradictions):
        lines += ["", *alerts]
    lines += [
        "",
        "Decline if the role is not yours, if a resource is broader than the task or",
        "new to you, or if you did not ask for this work. To decline, do nothing.",
    ]
    return "\n".join(lines) + "\n"


def _claims(document: Fields, blocked: list[Fields], rules: list[Fields]) -> list[str]:
    lines = []
    done = document.get("outcome_verified", list, [])
    needed_for = [item for right in blocked for item in right.get("needed_for", list, [])]
    for label, items in (("Done", done), ("Needed for", needed_for)):
        if items:
            lines += _field(label, display.shorten(", ".join(dict.fromkeys(map(str, items)))))
    for rule in rules[:MOST_CLAIMS]:
        for key, kind in (("id", str), ("effect", str), ("priority", int)):
            rule.get(key, kind)
        rule.get("text", str, "")
        lines += _field("Rule", display.shorten(policy.describe(rule.members), 300))
    warnings = document.get("warnings", list, [])
    for warning in warnings[:MOST_CLAIMS]:
        lines += _field("Warning", display.shorten(str(warning), 300))
    if max(len(rules), len(warnings)) > MOST_CLAIMS:
        lines.append("The file lists more.")
    return lines


def _alerts(asked: Request, missing: list[Fields], contradictions: list[Fields]) -> list[str]:
    alerts = []
    if asked.ttl_minutes > LONG_LIFETIME_MINUTES:
        alerts.append(f"!! LONG LIFETIME: {asked.ttl_minutes / 60:.1f} hours. --ttl shortens it.")
    if contradictions:
        alerts.append("!! CONTRADICTION: an allow and a deny tie. Approving does not settle that.")
    if any(right.members.get("reason") == "denied_by_policy" for right in missing):
        alerts.append("!! DENIED BY POLICY: approving does not lift the deny rule.")
    if len(asked.rights) > MOST_CLAIMS:
        alerts.append(f"!! MANY RIGHTS: {len(asked.rights):,}. Approving covers every one above.")
    if not all(part.isascii() and part.isprintable() for right in asked.rights for part in right):
        alerts.append("!! UNUSUAL CHARACTERS in a right: it may only look like a name you know.")
    return alerts


def _field(label: str, text: str) -> list[str]:
    # A combining mark is shown too: a pile of them would draw over the lines around it.
    shown = "".join(
        display.code_point(character) if unicodedata.category(character) in ("Mn", "Me") else character
        for character in display.visible(text)
    )
    # Two cells is the most that a terminal gives a character.
    room = (WIDTH - LABEL_WIDTH - 2) // (1 if shown.isascii() else 2)
    rows = re.findall(f".{{1,{room}}}$|.{{{room // 2},{room - 1}}} |.{{{room}}}", shown)
    return [f"{'' if number else label:{LABEL_WIDTH}}| {row}" for number, row in enumerate(rows)]
