"""A simulation study of nestfold's estimates, intervals and tests, against known truth."""
