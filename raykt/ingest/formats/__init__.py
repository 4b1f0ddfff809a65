"""The formats of attempts. A new one is a module here and a line in FORMATS."""

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.files import Sheet
from raykt.ingest.formats import assistments, datashop, sequences, table, xapi
from raykt.ingest.formats.layout import SKIP, START_GIVEN, Derived, Format, Layout
from raykt.ingest.formats.table import NAMES, plan

# The first that fits is taken.
FORMATS: dict[str, Format] = {
    "xapi": xapi.STATEMENTS,
    "three-line": sequences.THREE_LINE,
    "pykt": sequences.PYKT,
    "datashop-transactions": datashop.TRANSACTIONS,
    "datashop-steps": datashop.STEPS,
    "kdd-cup": datashop.KDD_CUP,
    "assistments-2009": assistments.OF_2009,
    "assistments-2012": assistments.OF_2012,
    "assistments-2015": assistments.OF_2015,
    "assistments-2017": assistments.OF_2017,
    "gervet": table.GERVET,
    "table": table.ANY,
}
MARKS = [one.marks for one in FORMATS.values()]

__all__ = ["MARKS", "NAMES", "SKIP", "START_GIVEN", "Derived", "Layout", "plan", "recognise"]


def recognise(sheet: Sheet, config: IngestConfig) -> tuple[str, Layout]:
    name = config.format or next(name for name, one in FORMATS.items() if one.fits(sheet))
    if name not in FORMATS:
        raise InputError(f"ingest.format: there is no format `{name}`. Choose from {', '.join(FORMATS)}.")
    if not FORMATS[name].fits(sheet):
        needs = FORMATS[name].marks.replace(" ", ", ") or "no header"
        raise InputError(
            f"{sheet.source.file} is not in the {name} format, which has {needs}. Check ingest.format."
        )
    return name, FORMATS[name].layout(sheet, config)
