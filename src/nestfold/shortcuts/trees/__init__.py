"""Forests and boosting: a smaller model is the start of a larger one, and trees need no checks."""
