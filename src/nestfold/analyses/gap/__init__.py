"""How far did the tuning scores flatter the winners?"""
