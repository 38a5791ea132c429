"""Values that make the client drop a whole settings file. Its schema is unpublished: each line here was observed."""

from __future__ import annotations


def why_void(document: object) -> str | None:
    if not isinstance(document, dict):
        return "the top level is not an object"
    permissions = document.get("permissions", {})
    if not isinstance(permissions, dict):
        return "permissions is not an object"
    for key in ("allow", "ask", "deny", "additionalDirectories"):
        if not isinstance(permissions.get(key, []), list):
            return f"permissions.{key} is not a list"
    if not isinstance(document.get("cleanupPeriodDays", 1), int):
        return "cleanupPeriodDays is not a number"
    return None
