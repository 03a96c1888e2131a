"""Schedules, fits and selects. Tasks carry row positions, and results are plain arrays."""
