"""The sections of a report, and their figures. Each reads a Record and nothing else."""
