"""Does the design look sound? The checks advise, and never change the procedure."""

from nestfold.analyses.analysis import Analysis
from nestfold.analyses.checks.checklist import findings

ANALYSIS = Analysis(findings=findings)
