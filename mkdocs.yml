site_name: ontograft
site_description: Place terms, link text, align ontologies, audit encoders and reuse SPARQL results.
site_dir: build/site
use_directory_urls: false  # So that the pages also open without a server.

theme:
  name: material
  font: false  # The theme would load its fonts from Google.
  features: [navigation.footer, navigation.tabs, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}
extra:
  generator: false
extra_css: [site.css]

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

hooks: [scripts/python_reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["scripts/python_reference.py:DoctestSections"]
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - install.md
      - Grow and repair an ontology: [place.md, whole-term.md, check.md, discover.md, align.md]
      - Connect text to terms:
          [link.md, harmonize.md, classify.md, annotate.md, languages.md, openrefine.md]
      - Act on suggestions: [review.md, exports.md]
      - Measure and train:
          [evaluation.md, experiments.md, training.md, datasets.md, triplets.md, audit.md]
      - Work with SPARQL: [sparql-label.md, sparql-search.md, sparql-cache.md]
      - Automate and scale up: [python.md, cluster.md]
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/http.md
      - What is read:
          - ontologies.md
          - reference/tables.md
          - reference/requests.md
          - reference/sparql-label.md
      - What is written:
          - reference/exports.md
          - reference/merged.md
      - Each job's rules:
          - reference/place.md
          - reference/link.md
          - reference/mappings.md
          - reference/audit.md
          - reference/review.md
          - reference/experiments.md
          - reference/sparql-search.md
          - reference/sparql-cache.md
      - Models and machines:
          - encoders.md
          - reference/platforms.md
  - Methods:
      - glossary.md
      - figures.md
      - methods/metrics.md
      - How the jobs work:
          - methods/hierarchy.md
          - methods/proposals.md
          - methods/link.md
          - methods/align.md
          - names.md
          - methods/triplets.md
          - methods/sparql-search.md
      - Where they come from:
          - published.md
          - costc.md
          - weights.md
      - architecture.md
