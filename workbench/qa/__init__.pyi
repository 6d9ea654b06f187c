from .answers import items as items
from .answers import judge as judge
from .answers import labels as labels
from .answers import load as load
from .answers import rejudge as rejudge
from .answers import side_by_side as side_by_side
from .scoring import english_gap as english_gap
from .scoring import scores as scores
