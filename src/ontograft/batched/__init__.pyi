from .terms import place as place
from .texts import annotate as annotate
from .texts import link as link
from .vector_files import write_vectors as write_vectors
from .vectors import embed as embed
