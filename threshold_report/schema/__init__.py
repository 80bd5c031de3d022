"""Infer which column has which role."""
