"""How far did the tuning scores flatter the winners?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.gap.fits import GapSplit

ANALYSIS = Analysis(extras=[GapSplit])
