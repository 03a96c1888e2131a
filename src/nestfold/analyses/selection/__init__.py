"""Which candidates won?"""
