"""`--upgrade`: migrate a 1.0 or 2.0 project, or a notebook that a 2.0 run wrote, with its user's edits."""

from threshold_report.upgrade.migration import upgrade_project

__all__ = ["upgrade_project"]
