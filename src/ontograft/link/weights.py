"""The weights that scoring starts from. The features are described where they are computed.

They are logistic fits, one set for all ontologies: to the training and validation splits of the
GSC+, NCBI Disease and CRAFT corpora, and to synonyms held out of four ontologies.
"""

# Which candidate is best. The last four count only with labelled examples.
ORDER = {
    "text_cover": 0.76,
    "text_gap": -1.02,
    "text_lost": -0.36,
    "text_first": 0.65,
    "text_mark": -1.16,
    "name_cover": 0.75,
    "name_gap": -0.48,
    "name_lost": -0.47,
    "name_mark": -1.54,
    "spelling": 1.39,
    "same_words": 1.56,
    "label": 0.12,
    "swapped": -2.5,
    "same_label": 0.54,
    "loose": -0.7,
    "cosine": 0.75,
    "best_cosine": 1.04,
    "mean_cosine": 1.66,
    "label_cosine": 2.34,
    "in_names": 1.58,
    "in_definition": 2.06,
    "in_parents": 1.9,
    "names": 0.47,
    "label_length": -1.16,
    "children": 1.31,
    "complete": 1.22,
    "within": 0.34,
    "broader": -0.68,
    "both_covers": 2.61,
    "in_context": 0.61,
    "in_document": 1.64,
    "mentioned": 0.3,
    "topic": 8.0,
    "written": 0.5,
    "only_written": -0.82,
    "example": 4.0,
    "uses": 2.0,
    "term_uses": 0.4,
    "rejected": -30.0,
}

# Whether the best candidate is what a phrase means.
FIT = {
    "bias": 0.37,
    "mean_cosine": 0.7,
    "both_covers": 0.11,
    "name_gap": -0.09,
    "text_lost": -1.36,
    "name_lost": -0.07,
    "text_mark": -0.4,
    "name_mark": -0.68,
    "complete": 1.87,
    "swapped": -3.0,
    "in_names": 0.89,
    "in_definition": 0.85,
    "in_document": 2.0,
    "loose": -0.46,
    "written": 0.48,
    "rejected": -30.0,
}

# Whether a span of running text that is no name mentions a candidate.
MENTION = {
    "text_head": 1.59,
    "text_mark": -1.54,
    "name_lost": -0.23,
    "name_head": 1.23,
    "name_first": 0.6,
    "name_mark": -1.35,
    "spelling": 1.01,
    "vague": 1.61,
    "same_words": -2.97,
    "label": 0.39,
    "loose": -2.14,
    "short": -1.18,
    "cosine": 0.53,
    "best_cosine": 0.28,
    "mean_cosine": 2.12,
    "label_cosine": 0.38,
    "in_names": 0.84,
    "in_definition": 1.17,
    "in_parents": 1.38,
    "names": 0.33,
    "children": 0.47,
    "parents": 0.27,
    "complete": 0.52,
    "bias": -9.0,
    "both_covers": 1.03,
    "in_context": 1.04,
    "in_document": 1.02,
    "mentioned": 0.37,
    "written": 2.09,
    "only_written": -0.68,
    "one_word": -1.56,
    "gapped": -1.38,
    "word_before": -0.47,
    "word_after": -0.26,
    "holds_name": 0.35,
    "crosses_name": -1.46,
    "share": 0.51,
    "fit": 0.11,
    "rejected": -30.0,
}

# Whether a sentence as a whole is about a candidate.
TOPIC = {"bias": -8.0, "best_cosine": 5.0, "name_cover": 2.0, "example": 6.0}

NAMED = 0.9
"""The chance that a name in running text mentions one of its terms."""
ASSERTED = 0.35
"""The least chance of a mention that is given: F1 is highest at about half its own value."""
