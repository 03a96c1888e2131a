"""How much do the choices vary between training sets?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.stability.tables import findings

ANALYSIS = Analysis(findings=findings)
