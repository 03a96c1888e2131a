"""Estimators that scikit-learn lacks, or fits too slowly on wide data."""
