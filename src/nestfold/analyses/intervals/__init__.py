"""How sure is the estimate?"""
