project:
  render: [report.qmd]

quarto-required: ">=1.8.27"
execute: { daemon: false }
lang: en
date-format: iso
toc: true
toc-depth: 2
toc-title: Contents
notebook-view: false
notebook-links: false
filters:
  - { at: pre-ast, path: assets/filters/content.lua }
  - { at: post-finalize, path: assets/filters/layout.lua }

format:
  html:
    theme: none
    minimal: true
    css: assets/report.css
    embed-resources: true
    html-math-method: mathml
    code-fold: true
    highlight-style: a11y
    include-in-header: { text: '<link rel="icon" href="data:,">' }
  typst:
    papersize: a4
    margin: { x: 2.2cm, y: 2.2cm }
    fontsize: 10.5pt
    include-before-body: assets/report.typ
  docx:
    toc: false
    reference-doc: _rendered/reference.docx
