"""The jackknife's coverage, on settings that had no part in shaping it."""
