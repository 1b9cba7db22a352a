"""The weights that scoring starts from. The features are described where they are computed.

One set serves all ontologies. Most are logistic fits to the training and validation splits of the
GSC+, NCBI Disease and CRAFT corpora, and to synonyms held out of four ontologies. The round numbers
are for evidence that those hold too little of, such as examples, and were set and then checked on
validation.
"""

# Which candidate is best.
ORDER = {
    "text_cover": 0.83,
    "text_gap": -1.01,
    "text_lost": -0.38,
    "text_first": 0.64,
    "text_mark": -1.18,
    "name_cover": 0.79,
    "name_gap": -0.44,
    "name_lost": -0.52,
    "name_mark": -1.57,
    "spelling": 1.35,
    "same_words": 1.55,
    "label": 0.15,
    "same_label": 0.55,
    "loose": -0.72,
    "cosine": 0.88,
    "best_cosine": 1.1,
    "mean_cosine": 1.65,
    "label_cosine": 2.25,
    "in_names": 1.55,
    "in_definition": 2.11,
    "in_parents": 1.89,
    "names": 0.49,
    "label_length": -1.13,
    "children": 1.31,
    "complete": 1.24,
    "within": 0.32,
    "broader": -0.7,
    "both_covers": 2.54,
    "in_context": 0.6,
    "in_document": 1.63,
    "mentioned": 0.3,
    "topic": 8.0,
    "written": 0.5,
    "only_written": -0.84,
    "swapped": -2.5,
    "example": 4.0,
    "uses": 2.0,
    "term_uses": 0.4,
    "rejected": -30.0,
}

# Whether the best candidate is what a phrase means.
FIT = {
    "bias": -1.56,
    "mean_cosine": 1.56,
    "name_cover": 0.36,
    "both_covers": 0.56,
    "name_gap": -0.15,
    "text_lost": -1.02,
    "name_lost": -0.05,
    "text_mark": -0.4,
    "name_mark": -0.44,
    "name_head": 0.17,
    "complete": 1.83,
    "in_names": 0.71,
    "in_definition": 1.01,
    "in_document": 2.46,
    "spelling": 0.44,
    "loose": -0.24,
    "written": 0.53,
    "best_cosine": 0.11,
    "swapped": -3.0,
    "guessed": -5.0,
    "example": 1.0,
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
    "guessed": -5.0,
    "rejected": -30.0,
    "swapped": -3.0,
}

# Whether a sentence as a whole is about a candidate.
TOPIC = {"bias": -9.0, "best_cosine": 5.0, "name_cover": 4.0, "example": 6.0}

NAMED = 0.9
"""The chance that a name in running text mentions one of its terms."""
ASSERTED = 0.3
"""The least chance of a mention that is given: F1 is highest a little below half its own value."""
