"""RFC 3339 times: read with any offset, written in UTC."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fields import Fields

_RFC_3339 = r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d):(\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:[0-5]\d)?"
_EXAMPLE = "such as 2027-01-04T09:30:00Z"


def now() -> datetime:
    return datetime.now(timezone.utc)


def at(seconds_since_epoch: float) -> datetime:
    return datetime.fromtimestamp(seconds_since_epoch, timezone.utc)


def write(moment: datetime, precision: str = "seconds") -> str:
    return moment.astimezone(timezone.utc).isoformat(timespec=precision).replace("+00:00", "Z")


def read(fields: Fields, key: str) -> datetime:
    try:
        return parse(fields.members.get(key))
    except ValueError as expected:
        raise fields.error(key, str(expected)) from None


def parse(text: object) -> datetime:
    """Raises ValueError with what was expected instead."""
    match = re.fullmatch(_RFC_3339, text, re.ASCII) if isinstance(text, str) else None
    if not match or match[3] > "60":
        raise ValueError(f"an RFC 3339 time, {_EXAMPLE}")
    date, hour_and_minute, second, fraction, zone = match.groups("")
    if not zone:
        raise ValueError(f"a time with a zone, {_EXAMPLE}: without Z or an offset it is ambiguous")
    try:
        minute = datetime.fromisoformat(f"{date}T{hour_and_minute}{zone.upper().replace('Z', '+00:00')}")
        # Seconds are added, not parsed, so that a leap second is a time too.
        moment = minute + timedelta(seconds=int(second), microseconds=int(fraction[:6].ljust(6, "0")))
        return moment.astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise ValueError(f"a time that is on the calendar, {_EXAMPLE}") from None
