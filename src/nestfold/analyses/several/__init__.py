"""Several outcomes in one table, with p-values adjusted for their number."""
