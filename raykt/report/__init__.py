"""The report stage: one offline page, its figures, and the metrics as CSV."""

from raykt.report.page import render, render_carried

__all__ = ["render", "render_carried"]
