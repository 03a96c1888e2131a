"""How well was each group predicted?"""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.groups.tables import findings

ANALYSIS = Analysis(findings=findings)
