"""What do the data hold?"""
