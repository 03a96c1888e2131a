"""How performance varies between centres, and what to expect at a new one."""
