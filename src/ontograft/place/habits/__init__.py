"""An ontology's habits of naming and defining, counted from its own edges, as features."""
