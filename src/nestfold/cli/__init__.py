"""The `nestfold` command."""
