"""Policy rules and grants: reading them, and finding the rules that decide a right."""

from __future__ import annotations

from . import common, display
from .fields import Fields, Table
from .request import Right, has_wildcard, name_right

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

_RULE_KEYS = ("id", "effect", "action", "resource", "priority", "text", "source")
_MAY_BE_A_CONDITION = ", which may be a condition that would be dropped"


def denies(rule: common.Json) -> bool:
    return bool(rule["effect"].lower() == "deny")


def describe(rule: common.Json) -> str:
    source = f" in {rule['source']}" if rule.get("source") else ""
    text = f': "{display.shorten(rule["text"])}"' if rule.get("text") else ""
    return f"{rule['effect'].lower()} {rule['id']}{source}, priority {rule['priority']}{text}"


def parse_rules(document: object, file: str) -> list[common.Json]:
    table = Table(Fields.of_document(document, file, "a policy", "rules"), "rules")
    table.allow_only(_RULE_KEYS, _MAY_BE_A_CONDITION)
    table.ids()
    effects = set(table.column("effect", str))
    table.refuse("effect", {effect for effect in effects if effect.lower() not in ("allow", "deny")}, "allow or deny")
    for key in ("action", "resource"):
        partial = {value for value in table.texts(key) if "*" in value and value != "*"}
        table.refuse(key, partial, f"an exact {key} or a lone *, since a partial wildcard would never match")
    table.column("priority", int)
    table.column("text", str, "")
    table.column("source", str, "")
    return table.rows


def parse_grants(document: object, file: str) -> tuple[set[Right], set[Right]]:
    """The exact grants, and the wildcard ones, which are not honoured."""
    if isinstance(document, dict) and "request_id" in document:
        raise common.Error(f"{file}: this is a request or a mandate, and neither grants; expected a grants file.")
    table = Table(Fields.of_document(document, file, "a grants file", "rights"), "rights")
    table.allow_only(("action", "resource"), _MAY_BE_A_CONDITION)
    grants = set(zip(table.texts("action"), table.texts("resource")))
    wildcards = set(filter(has_wildcard, grants))
    return grants - wildcards, wildcards


def _patterns(right: Right) -> tuple[Right, ...]:
    return right, (right[0], "*"), ("*", right[1]), ("*", "*")


def deciding_rules(rules: list[common.Json], rights: Collection[Right]) -> dict[Right, list[common.Json]]:
    """For each right, its matching rules of the highest priority, sorted by id. One pass over the policy."""
    resources = {"*", *(resource for _, resource in rights)}
    top: dict[Right, list[common.Json]] = {}
    for rule in rules:
        if rule["resource"] in resources:
            best = top.setdefault((rule["action"], rule["resource"]), [])
            if not best or rule["priority"] > best[0]["priority"]:
                best[:] = [rule]
            elif rule["priority"] == best[0]["priority"]:
                best.append(rule)

    deciding = {}
    for right in rights:
        groups = [top[pattern] for pattern in _patterns(right) if pattern in top]
        priority = max([group[0]["priority"] for group in groups], default=0)
        winners = [rule for group in groups if group[0]["priority"] == priority for rule in group]
        deciding[right] = sorted(winners, key=lambda rule: rule["id"])
    return deciding


def _loosely(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKC", text)
    return text.casefold().strip().rstrip("/")


def near_misses(rules: list[common.Json], grants: Iterable[Right], rights: Collection[Right]) -> list[str]:
    """Denies and grants that miss a right only by letter case, outer spaces, a trailing slash or Unicode form."""
    spellings: dict[str, list[Right]] = {}
    for right in rights:
        spellings.setdefault(_loosely(right[1]), []).append(right)
    by_action: dict[str, list[Right]] = {}
    for right in rights:
        by_action.setdefault(right[0], []).append(right)

    def nearly_matched(action: str, resource: str) -> list[Right]:
        if resource == "*":
            alike = [other for other in by_action if other != action and _loosely(other) == _loosely(action)]
            return [right for other in alike for right in by_action[other]]
        return [
            right
            for right in spellings.get(_loosely(resource), ())
            if (action, resource) not in _patterns(right) and (action == "*" or _loosely(action) == _loosely(right[0]))
        ]

    candidates = [(f"deny rule {rule['id']}", rule["action"], rule["resource"]) for rule in rules if denies(rule)]
    candidates += [("a grant", *grant) for grant in grants]
    return sorted(
        f"{name} ({name_right((action, resource))}) does not match {name_right(right)}: they differ only in "
        "letter case, outer spaces, a trailing slash or Unicode form"
        for name, action, resource in candidates
        for right in nearly_matched(action, resource)
    )
