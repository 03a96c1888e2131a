"""Run every measurement, or those named: python -m benchmarks ridge-wide glmnet"""

import sys
import warnings

from threadpoolctl import threadpool_limits

from benchmarks import glmnet, kills, ordinary, outcomes, scaling, speed, store, workers
from benchmarks.workloads import WORKLOADS

PARTS = {
    "glmnet": glmnet.main,
    "workers": workers.main,
    "permutations": workers.permutations,
    "fixed-folds": workers.on_fixed_folds,
    "outcomes": outcomes.main,
    "memory": scaling.memory,
    "growth": scaling.growth,
    "store": store.main,
    "kills": kills.main,
}

if __name__ == "__main__":
    known = [*(workload.name for workload in (*ordinary.ORDINARY, *WORKLOADS)), *PARTS]
    wanted = sys.argv[1:] or known
    if not set(wanted) <= set(known):
        raise SystemExit(f"Choose from: {' '.join(known)}")
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part, workloads in ((ordinary, ordinary.ORDINARY), (speed, WORKLOADS)):
            if chosen := [workload for workload in workloads if workload.name in wanted]:
                part.main(chosen)
        for name in filter(wanted.__contains__, PARTS):
            PARTS[name]()
