"""Which columns does the estimate rest on?"""
