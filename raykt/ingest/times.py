"""Times, however they are written, as epoch seconds."""

import re
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from raykt.config.ingest import IngestConfig
from raykt.ingest.ledger import Reason
from raykt.ingest.values import BLANKS, Column, Unclear, as_text, plain_numbers
from raykt.schema import Flags, Floats, codes

DAY_S = 86_400
BAD_TIME = Reason("with an unreadable time", "Write it as 2024-09-13T10:00:00Z or as epoch seconds.")

_SPELLED = (
    r"(?i)^(?P<day>.*?)(?:(?:,?\s+(?:at\s)?|T)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?[\s\pZ]*(?P<half>[ap]\.?m\b\.?)?\s*(?P<zone>.*))?$"
)
_DAY_OR_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d\d|\d{4})")
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EDT": -4, "EST": -5, "CDT": -5}
_ZONE_HOURS |= {"CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


def times(column: Column, config: IngestConfig, any_lone_date: bool = False) -> tuple[Floats, Flags]:
    """The times, NaN where there is none, and which cells held something else.

    With `any_lone_date`, a column of one ambiguous date is read month first: no order or gap depends on it.
    """
    if (values := plain_numbers(column)) is not None:
        return _from_numbers(np.where(np.isinf(values), np.nan, values), config.timezone), np.isinf(values)
    for iso in (pa.timestamp("us", getattr(column.type, "tz", None)), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            column.slice(0, 100).cast(iso, safe=False)
            seconds = column.cast(iso, safe=False).cast(pa.int64()).to_numpy() / 1e6
            return seconds if iso.tz else _in_zone(seconds, config.timezone), np.zeros(len(column), bool)
    text = pc.utf8_trim_whitespace(as_text(column)).fill_null("")
    seconds = _spelled(text, config, any_lone_date)
    numeric = pc.match_substring_regex(text, r"^\d+([.,]\d+)?$").to_numpy()
    if numeric.any():
        values = pc.replace_substring(text.filter(numeric), ",", ".").cast(pa.float64()).to_numpy()
        seconds[numeric] = _from_numbers(values, config.timezone)
    blank = pc.is_in(pc.utf8_lower(text), pa.array(sorted(BLANKS))).to_numpy()
    return seconds, np.isnan(seconds) & ~blank & ~numeric


def _from_numbers(values: Floats, zone: str) -> Floats:
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if low == high == 0:  # how tables with no clock fill the column
        return np.full(len(values), np.nan)
    if low >= 36_526 and high < 55_000:  # a spreadsheet's days, from 2000 to 2050
        return _in_zone(np.round((values - 25_569) * DAY_S, 3), zone)
    for layout, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if low >= 19_900_101 * scale and high < 21_000_101 * scale:
            with suppress(pa.ArrowInvalid):
                digits = pa.array(values, from_pandas=True).cast(pa.int64()).cast(pa.string())
                moments = pc.strptime(digits, layout, "s").cast(pa.int64()).cast(pa.float64())
                return _in_zone(moments.to_numpy(zero_copy_only=False), zone)
    if high < 1e11:
        return values
    return values / np.select([values >= 1e17, values >= 1e14, values >= 1e11], [1e9, 1e6, 1e3], 1)


def _in_zone(seconds: Floats, zone: str) -> Floats:
    """Wall-clock seconds as epoch seconds."""
    if zone == "UTC":
        return seconds
    whole = np.nan_to_num(seconds).astype(np.int64)
    placed = pc.assume_timezone(
        pa.array(whole, pa.timestamp("s")), zone, ambiguous="earliest", nonexistent="latest"
    )
    return seconds + (placed.cast(pa.int64()).to_numpy() - whole)


def _spelled(text: Column, config: IngestConfig, any_lone_date: bool) -> Floats:
    """Each part of a time has few distinct values, so Python reads them once however long the column is."""
    parts = pc.extract_regex(text, _SPELLED)

    def part(name: str) -> tuple[list[str], np.ndarray]:
        at, distinct = codes(pc.struct_field(parts, name).fill_null("").dictionary_encode())
        return distinct.to_pylist(), at

    def number(name: str, below: int) -> Floats:
        texts, at = part(name)
        values = np.array([float(text.replace(",", ".") or 0) for text in texts])
        return np.where(values < below, values, np.nan)[at]

    days, at = part("day")
    day_first = _day_first(days, at, config, any_lone_date)
    seconds = np.array([_midnight(day, day_first) for day in days])[at]
    hour, (halves, at) = number("hour", 25), part("half")
    half = np.array([{"a": 0, "p": 12}.get(half[:1].lower(), -1) for half in halves])[at]
    seconds += (
        np.where(half < 0, hour, hour % 12 + half) * 3600 + number("minute", 60) * 60 + number("second", 61)
    )
    zones, at = part("zone")
    offsets = np.array([_offset_s(zone) for zone in zones])
    for index, zone in enumerate(zones):
        if not zone or re.fullmatch(r"[A-Z][a-z]*[A-Z]?(/\w+)+", zone):
            with suppress(pa.ArrowInvalid):
                seconds[at == index] = _in_zone(seconds[at == index], zone or config.timezone)
                offsets[index] = 0
    return seconds - offsets[at]


def _day_first(days: list[str], at: np.ndarray, config: IngestConfig, any_lone_date: bool) -> bool:
    if config.date_order:
        return config.date_order == "day-first"
    dates = {index: found for index, day in enumerate(days) if (found := _DAY_OR_MONTH.fullmatch(day))}
    shown = {int(one[1]) > 12 for one in dates.values() if (int(one[1]) > 12) != (int(one[3]) > 12)}
    unclear = [index for index, one in dates.items() if 12 >= int(one[1]) != int(one[3]) <= 12]
    if len(shown) == 1:
        return shown.pop()
    if not shown and (not unclear or (any_lone_date and len(dates) == 1)):
        return False
    if not shown and all(one[2] == "." for one in dates.values()):  # no country puts a dotted month first
        return True
    index = (unclear or list(dates))[0]
    raise Unclear(
        int(np.argmax(at == index)),
        f"the order of day and month in dates such as {days[index]!r} is "
        f"{'mixed' if shown else 'ambiguous'}. Set ingest.date_order to day-first or month-first",
    )


def _midnight(day: str, day_first: bool) -> float:
    if len(day) > 40 or (re.fullmatch(r"[\d.,]{9,}|\d*", day) and not _DAY_OR_MONTH.fullmatch(day)):
        return np.nan
    day = re.sub("[年月]", "-", day).rstrip("日")
    try:
        if short := _DAY_OR_MONTH.fullmatch(day):  # dateutil would swap a day and month that do not fit
            day = f"{short[3]}/{short[1]}/{short[4]}" if day_first else f"{short[1]}/{short[3]}/{short[4]}"
            found = {datetime.strptime(day, "%m/%d/%Y" if len(short[4]) == 4 else "%m/%d/%y")}
        else:  # a date that lacks a part differs between two defaults
            defaults = datetime(2000, 1, 1), datetime(2004, 3, 2)
            found = {parser.parse(day, default=default, ignoretz=True) for default in defaults}
    except (ValueError, OverflowError):
        return np.nan
    moment = found.pop()
    return (
        np.nan
        if found or moment.hour or moment.minute
        else (moment.date() - date(1970, 1, 1)).days * DAY_S * 1.0
    )


def _offset_s(zone: str) -> float:
    if offset := re.fullmatch(r"(?:UTC|GMT)?\s?([+-])(\d\d?):?(\d\d)?(?:\s?[(\[A-Z].*)?", zone):
        return int(offset[1] + "1") * (int(offset[2]) * 3600 + int(offset[3] or 0) * 60)
    return _ZONE_HOURS.get(zone.upper(), np.nan) * 3600
