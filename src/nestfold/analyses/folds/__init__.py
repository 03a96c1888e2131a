"""Which rows trained and which were tested?"""
