"""Each outer split's model, and the intervals that they give a prediction together."""
