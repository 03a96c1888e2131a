"""The record of an evaluation, and the schemas of its tables."""

from nestfold.results.record import Info, MetricInfo, Record, SpeedUp
from nestfold.results.schema import Schema, Tables, by_name, split_columns
from nestfold.results.tables import FINAL_SELECTION, METRICS, NOTES, SHORTCUT_USE

__all__ = [
    "FINAL_SELECTION", "METRICS", "NOTES", "SHORTCUT_USE", "Info", "MetricInfo", "Record", "Schema",
    "SpeedUp", "Tables", "by_name", "split_columns",
]  # fmt: skip
