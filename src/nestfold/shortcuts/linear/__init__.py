"""Linear models: one Gram matrix, one fit or one warm-started path serves a grid."""
