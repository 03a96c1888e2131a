"""Is the estimate better than chance?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.permutation.fits import Permutation

ANALYSIS = Analysis(extras=[Permutation])
