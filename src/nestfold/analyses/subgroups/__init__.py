"""How well the procedure predicts within subgroups of the rows."""
