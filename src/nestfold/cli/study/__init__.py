"""From flags and a study file to a design. Both take the same path."""
