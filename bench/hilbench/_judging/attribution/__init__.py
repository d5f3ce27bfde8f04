"""Attributes a change between two runs to functions, mappings or cases. No verdict rests on it."""
