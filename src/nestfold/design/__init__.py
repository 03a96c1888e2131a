"""What a procedure is, before anything is fitted: candidates, folds, metrics and rules."""
