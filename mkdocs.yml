site_name: jpviz
site_description: See what JAX made of your code.
strict: true
use_directory_urls: false  # So that <img src> works as it does in the repository.
exclude_docs: /hooks.py
hooks: [docs/hooks.py]
watch: [README.md, CHANGELOG.md, jpviz]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            group_by_category: false
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            filters: ["!^_"]

nav:
  - Home: index.md
  - Start:
      - tutorial.md
      - gallery.md
      - reading.md
  - Draw:
      - drawing.md
      - viewer.md
      - saving.md
      - command.md
  - Debug:
      - errors.md
      - findings.md
      - values.md
      - diff.md
      - watch.md
  - Measure:
      - cost.md
      - memory.md
      - device.md
      - profile.md
      - compiled.md
  - Many devices:
      - parallel.md
      - arrays.md
      - timing.md
      - xmap.md
  - Reference:
      - api.md
      - performance.md
      - CHANGELOG.md
  - Contribute:
      - development.md
      - architecture.md
