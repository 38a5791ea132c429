"""The contract: what a task must achieve, what is already evidenced, and which rights the rest needs."""

from __future__ import annotations

from . import request
from .fields import Fields, Table
from .request import Right


class Contract:
    def __init__(self, fields: Fields) -> None:
        self.contract_id = fields.text("contract_id")
        self.human_role = fields.text("human_role")
        if not request.is_human_role(self.human_role):
            raise fields.error("human_role", request.A_HUMAN_ROLE)
        self.ttl_minutes = request.read_ttl(fields, "requested_ttl_minutes", request.DEFAULT_TTL_MINUTES)
        self.subject = request.read_subject(fields)
        self.evidenced: list[str] = []
        self.gaps: list[str] = []
        self.needed: dict[Right, list[str]] = {}  # each right of a gap, with the gaps that need it

        for item_id, item in zip(Table(fields, "required").ids(), fields.objects("required")):
            rights = {_exact_right(right) for right in item.objects("required_rights")}
            if item.get("evidenced", bool, False):
                self.evidenced.append(item_id)
            else:
                self.gaps.append(item_id)
                for right in sorted(rights):
                    self.needed.setdefault(right, []).append(item_id)

    def request_for(self, rights: set[Right]) -> request.Request:
        return request.Request(self.contract_id, self.human_role, self.ttl_minutes, rights, self.subject)


def _exact_right(fields: Fields) -> Right:
    right = request.read_right(fields)
    if request.has_wildcard(right):
        key = "action" if "*" in right[0] else "resource"
        raise fields.error(key, f"one exact {key}, since a request never holds a *")
    return right


def parse(document: object, file: str) -> Contract:
    return Contract(Fields.of_document(document, file, "a contract", "required"))
