project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    html-math-method: mathml
    css: styles.css
    grid:
      body-width: 1000px

filters: [readme_links.lua]

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - text: Overview
        href: index.ipynb
      - start.ipynb
      - which_test.ipynb
      - embeddings.ipynb
      - evaluation.ipynb
      - performance.ipynb
      - limits.ipynb
      - extend.ipynb
      - reference.ipynb
      - section: 0. Foundations
        contents: 0*.ipynb
      - section: 1. Learned locations
        contents: 1*.ipynb
      - section: 2. Kernels and networks
        contents: 2*.ipynb
      - section: 3. Inside compare
        contents: 3*.ipynb
      - section: 4. Files and reports
        contents: 4*.ipynb
      - 50_cli.ipynb
      - section: 6. Experiments
        contents: 6*.ipynb
      - section: 9. Packaging
        contents: 9*.ipynb

metadata-files: [nbdev.yml]
