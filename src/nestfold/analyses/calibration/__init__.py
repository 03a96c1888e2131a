"""Do the held-out probabilities mean what they say?"""
