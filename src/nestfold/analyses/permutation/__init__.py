"""Is the estimate better than chance?"""
