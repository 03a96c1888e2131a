"""The public functions and classes, assembled from the layers below."""
