"""The rest of a new term, once it has a parent: its relations and its definitions.

wording               a term's words, and the names of other terms among them
link_habits           counts of how this ontology links its terms
link_features         the candidate links of a new term, as features
relations             boosted trees choose among those
logical_definitions   a genus and differentiae, from the templates that defined terms follow
drafts                a text definition, by analogy with the siblings' wording
dosdp                 design patterns that the user gives, and rows for their tables
proposer              all of these for each placement
"""
