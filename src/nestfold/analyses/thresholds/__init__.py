"""What acting on a risk above a stated threshold would do."""
