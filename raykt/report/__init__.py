"""The report stage: one offline page, its figures, and the metrics as CSV."""

from raykt.report.page import render

__all__ = ["render"]
