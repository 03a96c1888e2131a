"""How were the held-out rows predicted?"""
