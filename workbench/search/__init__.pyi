from .engine import Found as Found
from .engine import Hit as Hit
from .engine import Query as Query
from .rre import write_ratings as write_ratings
from .running import run as run
from .tree import drops as drops
from .tree import levels as levels
