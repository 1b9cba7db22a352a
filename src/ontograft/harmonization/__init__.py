"""Harmonising a table: giving the free text in some of its columns the ids of ontology terms."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
