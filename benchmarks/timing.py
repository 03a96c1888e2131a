import statistics
import time


def timed(function, budget=3.0, most=7):
    """The median seconds of as many calls as fit in the budget, at least one, and the result."""
    seconds = []
    while len(seconds) < most and sum(seconds) < budget:
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
