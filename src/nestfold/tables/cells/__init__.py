"""What cells mean: numbers, dates, labels, or nothing."""
