"""Does the design look sound? The checks advise, and never change the procedure."""
