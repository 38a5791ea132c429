"""One entry of an allow, ask or deny list, and the text patterns in it."""

from __future__ import annotations

LISTS = ("deny", "ask", "allow")  # in the order in which the client consults them
_LITERAL_STAR = "\ud800"  # a * that is no wildcard: half a character, which no real command holds
_OLD_NAMES = {"Task": "Agent", "KillShell": "TaskStop"}

# The input that a rule's specifier is about. The first three kinds of tool share their rules' syntax.
SHELL_TOOLS = {"Bash": "command", "Monitor": "command"}
READ_TOOLS = {"Read": "file_path", "Grep": "path", "Glob": "path"}
EDIT_TOOLS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
MAIN_INPUT = {
    **SHELL_TOOLS,
    **READ_TOOLS,
    **EDIT_TOOLS,
    "WebFetch": "url",
    "WebSearch": "query",
    "Agent": "subagent_type",
    "Skill": "skill",
}


class Rule:
    """`Tool` or `Tool(specifier)`. `slash_base` is the folder that a leading / means in this rule's file."""

    __slots__ = ("file", "list", "slash_base", "specifier", "patterns", "text", "tool")

    def __init__(self, text: str, list_name: str, file: str, slash_base: str) -> None:
        self.text, self.list, self.file, self.slash_base = text, list_name, file, slash_base
        self.patterns: list[str] = []  # command_patterns(), kept once it is first needed
        name, opening, rest = text.partition("(")
        if not (opening and rest.endswith(")") and rest != ")"):
            name, rest = text, "*)"  # a malformed rule names a tool that does not exist
        self.tool = current_name(name)
        specifier = rest[:-1].replace("\\(", "(").replace("\\)", ")").replace("\\\\", "\\")
        is_whole_tool = specifier == "*" and (name == text or not name.startswith("mcp__"))
        self.specifier = "" if is_whole_tool else specifier

    def as_json(self) -> dict[str, str]:
        return {"rule": self.text, "list": self.list, "file": self.file}

    def names(self, tool: str) -> bool:
        """Whether the name before the parentheses stands for `tool`."""
        if self.tool.startswith("mcp__") and tool.startswith(self.tool + "__") and self.tool.count("__") == 1:
            return True
        if "*" in self.tool and self.list == "allow" and not self.is_within_one_server():
            return False
        return wildcard_match(self.tool, tool)

    def is_within_one_server(self) -> bool:
        return self.tool.startswith("mcp__") and self.tool.partition("*")[0].count("__") >= 2

    def command_patterns(self) -> list[str]:
        """The specifier of a Bash rule as plain wildcard patterns, with runs of spaces as one."""
        specifier = self.specifier
        if specifier.endswith(":*"):  # the older spelling, in which any other * is just a character
            prefix = _single_spaced(specifier[:-2]).replace("*", _LITERAL_STAR)
            return [prefix, prefix + " *"]
        pattern = _single_spaced(specifier.strip()).replace("\\*", _LITERAL_STAR)
        return [pattern[:-2], pattern] if pattern.endswith(" *") and pattern.count("*") == 1 else [pattern]

    def is_exact(self) -> bool:
        return "*" not in self.specifier.replace("\\*", "")

    def matches_exactly(self, command: str) -> bool:
        """Whether the rule spells out this very command, as an exact rule or as the prefix before :*."""
        if self.specifier.endswith(":*"):
            return command == self.specifier[:-2]
        return command == self.specifier and self.is_exact()

    def matches_command(self, command: str) -> bool:
        if self.is_exact():
            return command == self.specifier
        self.patterns = self.patterns or self.command_patterns()
        command = _single_spaced(command).replace("*", _LITERAL_STAR)
        return any(wildcard_match(pattern, command) for pattern in self.patterns)


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text


def current_name(tool: str) -> str:
    return _OLD_NAMES.get(tool, tool)


def wildcard_match(pattern: str, text: str) -> bool:
    """`*` stands for any text. Each piece is taken at its first place, so nothing backtracks."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True
