"""The record of an evaluation, and the schemas of its tables."""
