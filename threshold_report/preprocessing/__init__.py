"""Convert a table's columns to validated `Predictions`. The entry points are in `pipeline`."""
