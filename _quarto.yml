project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    html-math-method: mathml
  commonmark: default

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating

metadata-files: [nbdev.yml, sidebar.yml]
