"""Formatting of numbers, text, tables and figures, independent of any section."""
