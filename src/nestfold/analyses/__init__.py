"""Reads a finished evaluation. Nothing here fits a candidate."""
