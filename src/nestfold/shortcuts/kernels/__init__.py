"""Models that read X only through pairs of rows, which are compared once."""
