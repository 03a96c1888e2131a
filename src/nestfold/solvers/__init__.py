"""Penalised linear models along a path of penalties, as functions of plain arrays."""
