"""How much do the choices vary between training sets?"""
