"""Speed and memory measurements. `make bench` runs them."""
