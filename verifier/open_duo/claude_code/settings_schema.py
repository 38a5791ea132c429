"""Values that make the client drop a whole settings file. Its schema is unpublished: each key here was tried on it.

A shape is a kind's name, a set of allowed strings, [the shape of each item], or {key: shape}, in which "*" stands
for every key and a key that ends in ! must be present. Keys not named here may hold anything.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_FLAG, _TEXT = "true or false", "a string"
_KINDS: dict[str, Callable[[Any], bool]] = {
    _FLAG: lambda value: type(value) is bool,
    _TEXT: lambda value: type(value) is str,
    "a number": lambda value: type(value) in (int, float),
    "a number above 0": lambda value: type(value) in (int, float) and value > 0,
    "a whole number above 0": lambda value: type(value) in (int, float) and value > 0 and value % 1 == 0,
    "a number from 0 to 1": lambda value: type(value) in (int, float) and 0 <= value <= 1,
    "true, false or a list": lambda value: type(value) in (bool, list),
    "a list": lambda value: type(value) is list,
}
MODES = ("default", "manual", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
_FLAGS = """agentPushNotifEnabled allowManagedHooksOnly allowManagedPermissionRulesOnly alwaysThinkingEnabled
    autoCompactEnabled autoDreamEnabled autoMemoryEnabled autoScrollEnabled disableAllHooks enableAllProjectMcpServers
    enableWorkflows fastMode includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled prefersReducedMotion
    promptSuggestionEnabled respectGitignore showClearContextOnPlanAccept showThinkingSummaries showTurnDuration
    skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled
    syntaxHighlightingDisabled terminalProgressBarEnabled useAutoModeDuringPlan verbose voiceEnabled"""
_TEXTS = """$schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh awsCredentialExport language
    minimumVersion model otelHeadersHelper outputStyle plansDirectory"""
_COMMAND = {"type!": {"command"}, "command!": _TEXT}
PERMISSIONS = {
    **dict.fromkeys(("allow", "ask", "deny"), "a list"),
    "additionalDirectories": [_TEXT],
    "blockReadsOutsideWorkingDirectories": _FLAG,
    "defaultMode": set(MODES),
    "disableAutoMode": {"disable"},
    "disableBypassPermissionsMode": {"disable"},
}
_SETTINGS = {
    **dict.fromkeys(_FLAGS.split(), _FLAG),
    **dict.fromkeys(_TEXTS.split(), _TEXT),
    **{key: [_TEXT] for key in ("availableModels", "claudeMdExcludes", "companyAnnouncements")},
    **{key: {} for key in ("env", "modelOverrides", "pluginConfigs")},
    "permissions": PERMISSIONS,
    "autoMode": {"allow": [_TEXT]},
    "autoUpdatesChannel": {"latest", "stable", "rc"},
    "cleanupPeriodDays": "a whole number above 0",
    "defaultShell": {"bash", "powershell"},
    "disableAutoMode": {"disable"},
    "enabledPlugins": {"*": "true, false or a list"},
    "feedbackSurveyRate": "a number from 0 to 1",
    "fileSuggestion": _COMMAND,
    "sandbox": {
        "enabled": _FLAG,
        "autoAllowBashIfSandboxed": _FLAG,
        "excludedCommands": [_TEXT],
        "network": {"allowedDomains": [_TEXT]},
    },
    "skillListingBudgetFraction": "a number",
    "spinnerVerbs": {"mode!": {"append", "replace"}, "verbs!": [_TEXT]},
    "statusLine": {**_COMMAND, "padding": "a number"},
    "tui": {"default", "fullscreen"},
    "voice": {"enabled": _FLAG},
    "worktree": {"baseRef": {"fresh", "head"}},
}
# For these keys the client also takes a value of one other type.
_TWO_TYPES = {
    "attribution": (bool, {"commit": _TEXT, "pr": _TEXT}),
    "enabledMcpjsonServers": (str, [_TEXT]),
    "disabledMcpjsonServers": (str, [_TEXT]),
}
# A broken hook of another event loses only itself.
_GUARDING_EVENTS = ("PreToolUse", "PermissionRequest")
_HOOK_BODIES = {"command": "command", "prompt": "prompt", "agent": "prompt", "http": "url", "mcp_tool": "tool"}
_HOOK_GROUPS = [{"matcher": _TEXT, "hooks!": [{"type!": set(_HOOK_BODIES), "timeout": "a number above 0"}]}]


def _expected(shape: Any) -> str:
    if isinstance(shape, set):
        return " or ".join(f'"{choice}"' for choice in sorted(shape))
    return shape if isinstance(shape, str) else "a list" if isinstance(shape, list) else "an object"


def _faults(value: Any, shape: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            for name in value if key == "*" else [key.rstrip("!")]:
                if name in value:
                    yield from _faults(value[name], inner, f"{place}.{name}")
                elif key.endswith("!"):
                    yield f"{place[1:]} has no {name}", f'Add "{name}" there, as {_expected(inner)}.'
    elif isinstance(shape, list) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, shape[0], f"{place}[{index}]")
    elif not (_KINDS[shape](value) if isinstance(shape, str) else type(shape) is set and value in list(shape)):
        from ..fields import describe

        yield f"{place[1:] or 'the top level'} is {describe(value)}", f"Write {_expected(shape)} there."


def _hook_faults(document: dict[str, Any]) -> Iterator[tuple[str, str]]:
    hooks = document.get("hooks")
    if isinstance(hooks, list) and hooks:
        yield "hooks is a list", 'Write an object with a key for each event: {"PreToolUse": [...]}.'
    for event in _GUARDING_EVENTS:
        if document.get(event):
            yield f"{event} stands at the top level", 'Move it into "hooks".'
        if isinstance(hooks, dict) and (groups := hooks.get(event)) is not None:
            malformed = list(_faults(groups, _HOOK_GROUPS, f".hooks.{event}"))
            yield from malformed
            for number, group in enumerate([] if malformed else groups):
                for index, hook in enumerate(group["hooks"]):
                    body = {f"{_HOOK_BODIES[hook['type']]}!": _TEXT}
                    yield from _faults(hook, body, f".hooks.{event}[{number}].hooks[{index}]")


def faults(document: Any) -> Iterator[tuple[str, str]]:
    """Each value that the client refuses: what was found, and what to write instead."""
    yield from _faults(document, _SETTINGS, "")
    if isinstance(document, dict):
        for key, (other_type, shape) in _TWO_TYPES.items():
            if key in document and type(document[key]) is not other_type:
                yield from _faults(document[key], shape, f".{key}")
        yield from _hook_faults(document)
