"""Does one procedure predict better than another?"""
