"""How sure is the estimate?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.intervals.fits.bates import Bates
from nestfold.analyses.intervals.fits.bbc import Bbc
from nestfold.analyses.intervals.fits.conservative_z import ConservativeZ

ANALYSIS = Analysis(extras=[Bates, Bbc, ConservativeZ])
