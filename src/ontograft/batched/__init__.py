"""The jobs that treat rows apart, on inputs of any length, here or on a cluster."""

import lazy_loader

# So that one job's command does not import the others.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
