"""How well was each group predicted?"""
