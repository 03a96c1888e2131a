"""How well does the final model predict rows from elsewhere?"""
