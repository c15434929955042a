project:
  type: website
  output-dir: _docs

format:
  html:
    theme: default  # the named themes fetch their fonts from the network
    toc: true
    html-math-method: mathml  # browsers draw it without a script
    code-overflow: wrap
    css: styles.css
    grid:
      sidebar-width: 240px
      body-width: 1000px
      margin-width: 170px
      gutter-width: 1em

filters: [readme_links.lua]

website:
  title: twosample_nb
  page-navigation: true
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 2
    contents:  # tests/test_notebooks.py fails if a page is missing here
      - text: Overview
        href: index.ipynb
      - guide/start.ipynb
      - section: Course
        contents:
          - auto: "/[0-9]*.ipynb"
      - section: Guide
        contents:
          - guide/which_test.ipynb
          - guide/files.ipynb
          - guide/investigation.ipynb
          - guide/why.ipynb
          - guide/designs.ipynb
          - guide/monitoring.ipynb
          - guide/embeddings.ipynb
          - guide/generative_models.ipynb
          - guide/training_with_mmd.ipynb
          - guide/limits.ipynb
          - guide/extend.ipynb
          - guide/architecture.ipynb
      - section: Experiments
        contents:
          - auto: experiments/*.ipynb
      - section: Evaluation
        contents:
          - auto: evaluation/*.ipynb
      - guide/reference.ipynb
      - internals/index.qmd  # lists the internal notebooks, which would make the sidebar five times as long
