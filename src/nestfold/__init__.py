"""Fast, leak-free nested cross-validation."""
