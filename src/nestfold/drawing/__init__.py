"""Marks and phrases that figures and prose share."""
