"""The run directory: a manifest, one immutable file per finished task, the result and the model."""
