from .analyses.calibration.probabilities import calibration as calibration
from .analyses.comparison.compare import compare as compare
from .analyses.gap.inside import gap as gap
from .analyses.gap.outside import gap_from_scores as gap_from_scores
from .analyses.intervals.estimation import interval as interval
from .analyses.stability.frequencies import stability as stability
from .api.evaluation import evaluate as evaluate
from .api.evaluation import plan as plan
from .api.final_model import load_model as load_model
from .api.outer_models import outer_models as outer_models
from .api.outer_models import prediction_intervals as prediction_intervals
from .api.permutation import permutation_test as permutation_test
from .api.procedure import Procedure as Procedure
from .api.result import Result as Result
from .api.result import load as load
from .api.validation import equation as equation
from .api.validation import validate as validate
from .design.families import grid as grid
from .design.families import optuna_search as optuna_search
from .design.families import random_search as random_search
from .design.folds import ForwardFolds as ForwardFolds
from .design.metrics import metric as metric
from .errors import NestfoldError as NestfoldError
from .estimators.elastic_net_logistic import ElasticNetLogistic as ElasticNetLogistic
from .report.export import figures as figures
from .report.page import write_report as write_report

__version__: str
