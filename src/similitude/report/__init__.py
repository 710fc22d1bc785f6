"""The report for a review: one HTML file that needs no network."""

from similitude.report.page import write_report

__all__ = ["write_report"]
