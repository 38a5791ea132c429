"""The mandate: a human's answer to one request. Every check of it is here, and none touches a disk or a clock."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from . import common, display, request, signing, times
from .fields import Fields, describe
from .request import Request, Right

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

Reason = tuple[str, str]  # code, message

NONCE = "[A-Za-z0-9._:-]{1,128}"
CLOCK_SKEW = timedelta(seconds=60)


def _read_rights(fields: Fields, key: str) -> set[Right]:
    rights = fields.objects(key)
    for right in rights:
        right.allow_only(("action", "resource"))
    return set(map(request.read_right, rights))


def _read_nonce(fields: Fields, key: str) -> str:
    if not re.fullmatch(NONCE, fields.text(key)):
        raise fields.error(key, "1 to 128 of the characters A-Z a-z 0-9 . _ : -")
    return fields.text(key)


_READERS: dict[str, Callable[[Fields, str], Any]] = {
    "request_id": Fields.text,
    "contract_id": Fields.text,
    "human_role": lambda fields, key: fields.get(key, str),
    "rights": _read_rights,
    "ttl_minutes": lambda fields, key: fields.get(key, int),
    "subject": lambda fields, key: request.read_subject(fields),
    "issued_at": times.read,
    "expires_at": times.read,
    "nonce": _read_nonce,
    "signed_by_human": lambda fields, key: fields.get(key, bool),
    "signature_note": lambda fields, key: fields.get(key, str),
    "signature": lambda fields, key: fields.get(key, str, ""),
}


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("<[^<>@]*>", value.strip()) is not None


class Mandate:
    """`valid` holds the fields that could be read; each of the others is a reason in `malformed`."""

    def __init__(self, document: object, file: str) -> None:
        fields = Fields(document, file)
        self.document = fields.members
        self.valid: dict[str, Any] = {}
        self.malformed = [
            f"{file}: {key}: unknown key; remove it" for key in sorted(self.document) if key not in _READERS
        ]
        for key, read in _READERS.items():
            try:
                if is_placeholder(self.document.get(key)):
                    raise fields.error(key, "a value in place of the template's placeholder")
                self.valid[key] = read(fields, key)
            except common.Error as error:
                self.malformed.append(error.args[0].removesuffix("."))
        if any(is_placeholder(part) for right in self.valid.get("rights", ()) for part in right):
            self.malformed.append(f"{file}: rights: found the template's placeholder; expected the request's rights")
        if self.valid.get("ttl_minutes", 1) < 1:
            self.malformed.append(f"{file}: ttl_minutes: found {self.valid.pop('ttl_minutes')}; expected at least 1")

    def check_signature(self, signers: str | None, revoked: str | None) -> signing.Outcome:
        return signing.check(self.document, signing.MANDATE, self.valid.get("human_role", ""), signers, revoked)


def issue(asked: Request, ttl_minutes: int, note: str, nonce: str, now: datetime) -> common.Json:
    return {
        **asked.as_json(),
        "ttl_minutes": ttl_minutes,
        "issued_at": times.write(now),
        "expires_at": times.write(now + timedelta(minutes=ttl_minutes)),
        "nonce": nonce,
        "signed_by_human": True,
        "signature_note": note,
    }


def check(asked: Request, mandate: Mandate, now: datetime, nonce_used: bool, signed: signing.Outcome) -> list[Reason]:
    """Every check that fails, not only the first."""
    reasons = [("malformed", message) for message in mandate.malformed]
    reasons += _against_request(asked, mandate.valid)
    reasons += _against_clock(mandate.valid, now)
    if nonce_used:
        reasons.append(("nonce_used", f"the nonce {mandate.valid['nonce']} has been used or cancelled"))
    if mandate.document.get("signed_by_human") is not True:
        reasons.append(("not_signed_by_human", "signed_by_human is not true"))
    if not mandate.valid.get("signature_note", "").strip():
        reasons.append(("signature_note_missing", "signature_note does not say who approved it and why"))
    if signed.code:
        reasons.append((signed.code, signed.message))
    return reasons


def _against_request(asked: Request, valid: dict[str, Any]) -> Iterator[Reason]:
    for code, key, expected in (
        ("request_mismatch", "request_id", asked.request_id),
        ("request_mismatch", "contract_id", asked.contract_id),
        ("subject_mismatch", "subject", asked.subject),
        ("role_mismatch", "human_role", asked.human_role),
    ):
        yield from _differs(code, valid, key, expected, "the request's")
    if "human_role" in valid and not request.is_human_role(valid["human_role"]):
        yield "role_not_human", f"human_role is {describe(valid['human_role'])}; expected {request.A_HUMAN_ROLE}"
    if "rights" in valid:
        rights = valid["rights"]
        differences = {"not requested": rights.difference(asked.rights), "left out": set(asked.rights) - rights}
        if any(differences.values()):
            yield "rights_mismatch", "; ".join(f"{how}: {_names(some)}" for how, some in differences.items() if some)
        if wildcards := list(filter(request.has_wildcard, rights)):
            yield "wildcard", f"a right may not hold a *: {_names(wildcards)}"
    if valid.get("ttl_minutes", 0) > asked.ttl_minutes:
        yield "ttl_exceeded", f"ttl_minutes is {valid['ttl_minutes']}, and the request asks for {asked.ttl_minutes}"


def _against_clock(valid: dict[str, Any], now: datetime) -> Iterator[Reason]:
    issued, expires, minutes = valid.get("issued_at"), valid.get("expires_at"), valid.get("ttl_minutes")
    if issued and expires and minutes and (expires - issued).total_seconds() > 60 * minutes:
        yield "ttl_exceeded", f"from issued_at to expires_at is {expires - issued}, more than its {minutes} minutes"
    if expires and now >= expires:
        yield "expired", f"it expired at {times.write(expires)}; the time is {times.write(now)}"
    if issued and issued - now > CLOCK_SKEW:
        yield "not_yet_valid", f"it starts at {times.write(issued)}; the time is {times.write(now)}"


def check_use(mandate: Mandate, role: str, rights: set[Right], subject: str | None) -> Iterator[Reason]:
    """Does the mandate cover what the executor, not the agent, says is about to happen?"""
    yield from _differs("role_mismatch", mandate.valid, "human_role", role, "--role")
    yield from _differs("subject_mismatch", mandate.valid, "subject", subject, "--subject")
    if "rights" in mandate.valid and (uncovered := rights - mandate.valid["rights"]):
        yield "rights_mismatch", f"not in the mandate: {_names(uncovered)}"


def _differs(code: str, valid: dict[str, Any], key: str, expected: str | None, whose: str) -> Iterator[Reason]:
    if key in valid and valid[key] != expected:
        found, wanted = ("absent" if value is None else describe(value) for value in (valid[key], expected))
        yield code, f"{key} is {found}, and {whose} is {wanted}"


def _names(rights: Iterable[Right]) -> str:
    return display.shorten(", ".join(map(request.name_right, sorted(rights))), 500)


def verdict(reasons: list[Reason], nonce_checked: bool, signed: signing.Outcome) -> common.Json:
    return {
        "verdict": "REJECT" if reasons else "ACCEPT",
        "reasons": [{"code": code, "message": message} for code, message in reasons],
        "nonce_checked": nonce_checked,
        **signed.as_json(),
    }


def rejection(reasons: list[Reason], advice: list[str]) -> list[str]:
    listed = [f"- {code}: {message}." for code, message in reasons[:20]]
    return ["REJECT: do not act on this mandate.", *listed, *advice]


def approve_anew(review_command: str) -> list[str]:
    return ["For a new mandate, the approver starts from the card:", f"  {review_command}"]
