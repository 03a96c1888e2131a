"""Which shortcuts stood in for fits?"""
