"""How the procedure compares with others that were declared beforehand."""
