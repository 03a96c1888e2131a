"""How far would one prediction move, had the sample been another?"""
