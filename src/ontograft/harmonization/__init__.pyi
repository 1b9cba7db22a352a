from .job import harmonize as harmonize
from .results import Coverage as Coverage
from .results import HarmonizedTable as HarmonizedTable
from .results import HarmonizedValue as HarmonizedValue
