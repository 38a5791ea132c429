"""What the client would do with a call, and why."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .rules import Rule

RUNS = "runs"
NEEDS_APPROVAL = "needs_approval"
DENIED = "denied"
UNKNOWN = "unknown"
EDITING_MODES = ("acceptEdits", "auto")  # in which an edit inside the working folders needs no rule


class Decision:
    """`rules` are those that decide. `why` is a clause for a person, and `fix` what would let the call run."""

    def __init__(self, outcome: str, why: str, rules: Iterable[Rule] = (), fix: str = "") -> None:
        self.outcome, self.why, self.fix = outcome, why, fix
        self.rules = list(dict.fromkeys(rules))

    def as_json(self) -> dict[str, object]:
        rules = [rule.as_json() for rule in self.rules]
        return {"outcome": self.outcome, "rules": rules, "why": self.why, "fix": self.fix}


BYPASSED = Decision(RUNS, "the mode is bypassPermissions")


def by_rules(rules: list[Rule]) -> Decision:
    """The decision of some matching rules, all from one list."""
    outcome, why, fix = {
        "deny": (DENIED, "a deny rule matches", "Narrow the rule, or move it to ask. No allow rule lifts a deny."),
        "ask": (NEEDS_APPROVAL, "an ask rule matches", "Approve it when asked. No allow rule lifts an ask."),
        "allow": (RUNS, "an allow rule matches", ""),
    }[rules[0].list]
    return Decision(outcome, why, rules, fix)


def prompt(why: str, allow_rule: str = "") -> Decision:
    """The client asks although no ask rule says so. `allow_rule` would spare the question."""
    fix = f"Approve it when asked, or add {allow_rule} to allow." if allow_rule else "Approve it when asked."
    return Decision(NEEDS_APPROVAL, why, fix=fix)
