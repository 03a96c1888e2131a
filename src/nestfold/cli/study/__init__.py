"""From flags and a study file to the arguments of `evaluate`. Both take the same path."""
