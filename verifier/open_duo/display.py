"""Show text from an agent or a file so that it hides nothing and cannot pass for the tool's own words."""

from __future__ import annotations

import re

# Characters that str.isprintable() passes although they draw nothing: fillers, joiners, variation selectors.
_BLANK_LETTERS = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
_NOT_PLAIN_ASCII = "[^ -~]"
# One selector after an emoji or in a keycap, and one joiner inside an emoji or a word of a joining script.
_ORDINARY_IN_PROSE = (
    "(?<=[^\0-\x7f\u200b-\u200d\ufe00-\ufe0f])[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)"
    "|(?<=[^\0-\u05ff\u200b-\u200d])[\u200c\u200d](?=[^\0-\u05ff\u200b-\u200d])"
    "|[\t\xa0\u2000-\u200a\u202f\u3000\U0001f000-\U0001faff]"
)


def _all_shown(text: str) -> bool:
    return text.isprintable() and (text.isascii() or not re.search(_BLANK_LETTERS, text))


def _hidden(match: re.Match[str], prose: bool) -> bool:
    if _all_shown(match[0]):
        return False
    return not (prose and re.compile(_ORDINARY_IN_PROSE).match(match.string, match.start()))


def _is_byte(character: str) -> bool:
    """How Python carries a byte that is not UTF-8."""
    return "\udc80" <= character <= "\udcff"


def code_point(character: str) -> str:
    if _is_byte(character):
        return f"<0x{ord(character) - 0xDC00:02X}>"
    return f"<U+{ord(character):04X}>"


def visible(text: str, prose: bool = False) -> str:
    """One line, with control, bidi, tag and zero-width characters as code points.

    With `prose`, tabs, typographic spaces and what emoji are made of stay as they are.
    """
    if _all_shown(text):
        return text
    return re.sub(_NOT_PLAIN_ASCII, lambda match: code_point(match[0]) if _hidden(match, prose) else match[0], text)


def hidden_characters(line: str) -> list[str]:
    """The characters of a line of prose that a reader would not see."""
    if _all_shown(line):
        return []
    hidden = [match[0] for match in re.finditer(_NOT_PLAIN_ASCII, line) if _hidden(match, prose=True)]
    return [character for character in hidden if not _is_byte(character)]  # a Latin-1 letter hides nothing


def escape_hidden_in_json(text: str) -> str:
    """The same JSON value, with hidden characters spelt as escapes: standard output is read by people too."""
    unusual = text.encode(errors="surrogatepass").translate(None, b"\n" + bytes(range(32, 127)))
    if _all_shown(unusual.decode(errors="surrogatepass")):
        return text

    def escape(match: re.Match[str]) -> str:
        if _all_shown(match[0]):
            return match[0]
        units = match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        return "".join("\\u" + unit for unit in units)

    return "\n".join(line if _all_shown(line) else re.sub(_NOT_PLAIN_ASCII, escape, line) for line in text.split("\n"))


def shell_word(word: str) -> str:
    """Quote a word for a shell so that it stays one visible line and still means the same bytes."""
    if _all_shown(word):
        import shlex

        return shlex.quote(word)
    data = word.encode("utf-8", "surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in data) + "'"


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def entries(number: int) -> str:
    return count(number, "entry", "entries")


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit:,} more characters)"
