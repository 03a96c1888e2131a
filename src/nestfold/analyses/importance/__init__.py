"""Which columns does the estimate rest on?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.importance.fits import Importance

ANALYSIS = Analysis(extras=[Importance])
