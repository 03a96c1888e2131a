"""What does the procedure choose on all rows?"""
