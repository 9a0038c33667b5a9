"""Times and durations, as stored and as people write them."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]
MINUTE = 60.0
HOUR, DAY = 3600.0, 86400.0
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millisecond"), 0.001),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("m", "min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), HOUR),
    **dict.fromkeys(("d", "day"), DAY),
    **dict.fromkeys(("w", "week"), 7 * DAY),
    **dict.fromkeys(("mo", "month"), 30 * DAY),
    **dict.fromkeys(("y", "year"), 365 * DAY),
}
_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([A-Za-z]*) ?")
_NUMERIC = re.compile(r"([0-9]{1,2})([./-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])(.*)")
_EXCEL_EPOCH = -2209161600


class AmbiguousDateError(ValueError):
    """01/02/2024, with nothing to show which number is the month."""


class UnclearUnitError(ValueError):
    """6m, with nothing to show whether those are minutes or months."""


def to_iso(moment: float) -> str:
    """
    >>> to_iso(86400)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(int(moment), UTC).isoformat().replace("+00:00", "Z")


def from_iso(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def parse_duration(text: str, deletes: bool = False) -> float:
    """Return the seconds in a duration. Raises ValueError.

    A bare number is seconds, and `m` is minutes. Where the duration says what to delete, both are refused,
    because days or months may be meant. `M`, and `m` after years, often mean months, and are always refused.

    >>> [parse_duration(text) for text in ("1h 30m", "2 Days", "45", "500ms")]
    [5400.0, 172800.0, 45.0, 0.5]
    """
    cleaned = " ".join(text.split())
    amounts = _AMOUNT.findall(cleaned)
    sizes = [_UNITS.get(unit.lower()) or _UNITS.get(unit.lower().removesuffix("s")) for _, unit in amounts]
    is_bare = len(amounts) == 1 and not amounts[0][1]
    if not amounts or _AMOUNT.sub("", cleaned) or (None in sizes and not is_bare):
        raise ValueError(f"{text!r} is not a duration (try 30min, 6h or 7d)")
    units = [unit for _, unit in amounts]
    is_by_the_clock = HOUR in sizes or 1.0 in sizes
    may_be_months = "M" in units or ("m" in units and (deletes or _UNITS["y"] in sizes))
    if (may_be_months and not is_by_the_clock) or (deletes and (is_bare or _UNITS["ms"] in sizes)):
        raise UnclearUnitError(f"{text!r} has no clear unit; write it as in 90d, 6mo or 30min")
    return sum(float(number) * (size or 1.0) for (number, _), size in zip(amounts, sizes, strict=True))


def day_first(text: str) -> bool | None:
    """What a date such as 25/03/2024 reveals about the order of day and month, if anything."""
    match = _NUMERIC.fullmatch(text.strip())
    if match and (int(match[1]) > 12 or match[2] == "."):
        return int(match[3]) <= 12
    return False if match and int(match[3]) > 12 else None


def parse_time(text: str, days_first: bool | None = None) -> float:
    """A date or a time in any usual spelling; UTC unless it names a zone. Raises ValueError.

    >>> {to_iso(parse_time(t)) for t in ("2024-03-25", "25.3.2024", "Mar 25, 2024", "20240325")}
    {'2024-03-25T00:00:00Z'}
    """
    text = " ".join(text.split())
    if match := _NUMERIC.fullmatch(text):
        order = days_first if day_first(text) is None else day_first(text)
        if order is None and int(match[1]) != int(match[3]):
            raise AmbiguousDateError(f"{text!r} could be day first or month first; write it as YYYY-MM-DD")
        day, month = (match[1], match[3]) if order else (match[3], match[1])
        year = int(match[4]) + (0 if len(match[4]) == 4 else 1900 if match[4] > "89" else 2000)
        spelled = f"{year}-{month:0>2}-{day:0>2}{match[5]}"
    else:
        spelled = text
    try:
        moment = _read_time(spelled)
        if -1 < moment < 7_258_118_400:
            return moment
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{text!r} is not a date; write it as YYYY-MM-DD")


def _read_time(text: str) -> float:
    if re.fullmatch(r"[2-6][0-9]{4}(?:\.[0-9]+)?", text):  # a spreadsheet's day number
        return round(_EXCEL_EPOCH + float(text) * DAY)
    if re.fullmatch(r"[0-9]{10}(?:\.[0-9]+)?|[0-9]{13}", text):
        return float(text) / (1000 if len(text) == 13 and "." not in text else 1)
    try:
        moment = datetime.fromisoformat(text if len(text) != 14 else "")
    except ValueError:
        import warnings

        from dateutil import parser

        if not re.search(r"[0-9]{4}|[a-zA-Z]{3}[ -][0-9]{2}$", text):
            raise
        with warnings.catch_warnings(action="ignore"):
            moment = parser.parse(text, default=datetime(1, 1, 1))
        if moment.tzinfo is None and re.search(r"[0-9M] (?![AP]M)[A-Z]{3,5}$", text):
            raise ValueError("a time zone by name is ambiguous") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def parse_since(text: str, now: float, deletes: bool = False) -> float:
    """Return the moment that a date, or a duration back from now, stands for. `deletes` is as for durations."""
    cleaned = re.sub(r"(?i)\s+ago$", "", text.strip())
    if cleaned.lower() in ("today", "yesterday"):
        return now - now % DAY - DAY * (cleaned.lower() == "yesterday")
    is_number = cleaned.isdecimal() and len(cleaned) not in (4, 8, 14)  # and no year, day or timestamp
    if cleaned[-1:].isalpha() or (deletes and is_number):
        try:
            return max(0.0, now - parse_duration(cleaned, deletes))
        except UnclearUnitError:
            raise
        except ValueError:
            pass
    return parse_time(text)


def describe(seconds: float) -> str:
    """
    >>> describe(90), describe(3 * DAY)
    ('90 seconds', '3 days')
    """
    for unit, size in (("days", DAY), ("hours", HOUR), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    whole = round(max(seconds, 0))
    return "1 second" if whole == 1 else f"{whole} seconds"


def is_future(date: float, now: float) -> bool:
    """Return True if a date is wrong. One in local time may lie up to a day ahead."""
    return date > now + DAY
