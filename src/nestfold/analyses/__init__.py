"""A folder for each question about an evaluation: its fits, numbers, words and figures."""
