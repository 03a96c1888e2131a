"""A result in words, figures and one offline page."""
