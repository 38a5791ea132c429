"""The one narrow request: which rights, from which human role, for how long."""

from __future__ import annotations

import re

from . import common
from .fields import Fields

Right = tuple[str, str]  # action, resource

DEFAULT_TTL_MINUTES = 15
MAX_TTL_MINUTES = 7 * 24 * 60
A_HUMAN_ROLE = 'a role that a person holds, such as "release-manager", not a wildcard or the agent'

_AGENT_WORDS = {"agent", "ai", "assistant", "bot", "claude", "self", "system"}


def is_human_role(role: str) -> bool:
    words = set(re.findall(r"[^\W_]+", role.casefold()))
    names_the_agent = bool(words & _AGENT_WORDS) and words <= _AGENT_WORDS | {"the", "code"}
    return bool(words) and "*" not in role and not names_the_agent


def has_wildcard(right: Right) -> bool:
    return "*" in right[0] or "*" in right[1]


def right_as_json(right: Right) -> common.Json:
    return {"action": right[0], "resource": right[1]}


def name_right(right: Right) -> str:
    return f'"{right[0]}" on "{right[1]}"'


def read_right(fields: Fields) -> Right:
    return fields.text("action"), fields.text("resource")


def read_ttl(fields: Fields, key: str, default: int | None = None) -> int:
    minutes = fields.members.get(key, default)
    if type(minutes) is not int or not 1 <= minutes <= MAX_TTL_MINUTES:
        raise fields.error(key, f"a whole number of minutes from 1 to {MAX_TTL_MINUTES} (a week)")
    return minutes


def read_subject(fields: Fields) -> str | None:
    return fields.text("subject") if "subject" in fields.members else None


class Request:
    def __init__(
        self,
        contract_id: str,
        human_role: str,
        ttl_minutes: int,
        rights: set[Right],
        subject: str | None,
        request_id: str | None = None,
    ) -> None:
        self.contract_id, self.human_role, self.ttl_minutes = contract_id, human_role, ttl_minutes
        self.rights, self.subject = sorted(rights), subject
        self.request_id = request_id or self._derive_id()

    def _terms(self) -> common.Json:
        return {
            "contract_id": self.contract_id,
            "human_role": self.human_role,
            "ttl_minutes": self.ttl_minutes,
            "rights": [right_as_json(right) for right in self.rights],
            **({} if self.subject is None else {"subject": self.subject}),
        }

    def _derive_id(self) -> str:
        import hashlib

        return "req-" + hashlib.sha256(common.canonical(self._terms())).hexdigest()[:16]

    def as_json(self) -> common.Json:
        return {"request_id": self.request_id, **self._terms()}


def parse(document: object, file: str) -> Request:
    """A request, alone or inside a ContractDiff. A wildcard or an unfit role is left for the caller to reject."""
    fields = Fields(document, file)
    if "request" in fields.members:
        if fields.members["request"] is None:
            raise common.Error(f"{file}: request: found null. Nothing is blocked, so there is nothing to approve.")
        fields = Fields(fields.members["request"], file, "request")
    elif "nonce" in fields.members:  # a mandate has every key of a request, and would always match itself
        raise common.Error(f"{file}: this looks like a mandate; expected a request. Are the arguments swapped?")
    else:
        fields = Fields.of_document(document, file, "a request", "request_id")
    rights = {read_right(right) for right in fields.objects("rights")}
    if not rights:
        raise fields.error("rights", "at least one right")
    return Request(
        fields.text("contract_id"),
        fields.get("human_role", str),
        read_ttl(fields, "ttl_minutes"),
        rights,
        read_subject(fields),
        fields.text("request_id"),
    )
