"""Carries out a design: the loop, the analyses, the record and the run directory."""
