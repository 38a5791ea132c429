"""Policy rules and grants: reading them, and finding the rules that decide a right."""

from __future__ import annotations

from itertools import chain, compress, product
from operator import itemgetter

from . import common, display
from .fields import Fields, Table
from .request import Right, has_wildcard, name_right

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

_RULE_KEYS = ("id", "effect", "action", "resource", "priority", "text", "source")
_MAY_BE_A_CONDITION = ", which may be a condition that would be dropped"


def ids_by_effect(rules: list[common.Json]) -> tuple[list[str], list[str]]:
    """The ids of those that allow, and of those that deny."""
    ids: dict[str, list[str]] = {"allow": [], "deny": []}
    for rule in rules:
        ids[rule["effect"].lower()].append(rule["id"])
    return ids["allow"], ids["deny"]


def describe(rule: common.Json) -> str:
    source = f" in {rule['source']}" if rule.get("source") else ""
    text = f': "{display.shorten(rule["text"])}"' if rule.get("text") else ""
    return f"{rule['effect'].lower()} {rule['id']}{source}, priority {rule['priority']}{text}"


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


def _loosely(texts: Iterable[str]) -> list[str]:
    texts = list(texts)
    if not all(map(str.isascii, texts)):
        import unicodedata

        texts = [unicodedata.normalize("NFKC", text) for text in texts]
    return [text.casefold().strip().rstrip("/") for text in texts]


class Policy:
    """The rules, with the columns by which the few that matter to a contract are picked out of many."""

    def __init__(self, document: object, file: str) -> None:
        table = Table(Fields.of_document(document, file, "a policy", "rules"), "rules")
        table.allow_only(_RULE_KEYS, _MAY_BE_A_CONDITION)
        table.ids()
        effects = table.column("effect", str)
        is_deny = {effect: effect.lower() == "deny" for effect in set(effects)}
        table.refuse("effect", {e for e in is_deny if e.lower() not in ("allow", "deny")}, "allow or deny")
        columns = {key: table.texts(key) for key in ("action", "resource")}
        for key, values in columns.items():
            partial = {value for value in values if value != "*" and "*" in value} if "*" in "".join(values) else ()
            table.refuse(key, partial, f"an exact {key} or a lone *, since a partial wildcard would never match")
        table.column("priority", int)
        table.column("text", str, "")
        table.column("source", str, "")
        self._rules, self._actions, self._resources = table.rows, columns["action"], columns["resource"]
        self._denies = list(map(is_deny.get, effects))

    def deciding_rules(self, rights: Collection[Right]) -> dict[Right, list[common.Json]]:
        """For each right, its matching rules of the highest priority, sorted by id. One pass over the policy."""
        resources = {"*", *(resource for _, resource in rights)}
        top: dict[Right, list[common.Json]] = {}
        for rule in compress(self._rules, map(resources.__contains__, self._resources)):
            best = top.setdefault((rule["action"], rule["resource"]), [])
            if not best or rule["priority"] > best[0]["priority"]:
                best[:] = [rule]
            elif rule["priority"] == best[0]["priority"]:
                best.append(rule)

        deciding = {}
        for right in rights:
            matching = [rule for pattern in _patterns(right) for rule in top.get(pattern, ())]
            if len(matching) > 1:
                highest = max(map(itemgetter("priority"), matching))
                matching = sorted((rule for rule in matching if rule["priority"] == highest), key=itemgetter("id"))
            deciding[right] = matching
        return deciding

    def near_misses(self, grants: Collection[Right], rights: Collection[Right]) -> list[str]:
        """Denies and grants that miss a right only by letter case, outer spaces, a trailing slash or Unicode form."""
        # Each loose spelling, with the rights' own spellings that give it. Few texts have any but their own.
        spellings: dict[str, set[str]] = {}
        texts = {text for right in rights for text in right}
        for text, loose in zip(texts, _loosely(texts)):
            spellings.setdefault(loose, set()).add(text)
        texts = {*compress(self._actions, self._denies), *compress(self._resources, self._denies), *chain(*grants)}
        near = {
            text: spellings[loose]
            for text, loose in zip(texts, _loosely(texts))
            if loose in spellings and spellings[loose] != {text}
        }

        if not near:
            return []

        denies = compress(self._rules, self._denies)
        named = [(f"deny rule {rule['id']}", rule["action"], rule["resource"]) for rule in denies]
        warnings = []
        for name, action, resource in named + [("a grant", *grant) for grant in grants]:
            if nearly := {*product(near.get(action, [action]), near.get(resource, [resource]))} - {(action, resource)}:
                missed = rights if "*" in (action, resource) else [right for right in nearly if right in rights]
                warnings += [
                    f"{name} ({name_right((action, resource))}) does not match {name_right(right)}: they differ only "
                    "in letter case, outer spaces, a trailing slash or Unicode form"
                    for right in missed
                    if not nearly.isdisjoint(_patterns(right))
                ]
        return sorted(warnings)
