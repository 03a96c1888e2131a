"""The intervals that need further fits."""
