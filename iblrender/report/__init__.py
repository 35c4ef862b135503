"""report.html: one file that works offline."""

from iblrender.report.page import REPORT_NAME, write_report

__all__ = ["REPORT_NAME", "write_report"]
