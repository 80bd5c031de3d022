// The PDF's look. layout.lua calls the report-* functions.
#let panel(fill, rule, body) = block(width: 100%, inset: 8pt, fill: rgb(fill), stroke: (left: 2pt + rgb(rule)), breakable: false, body)
#let report-lead(body) = panel("#f4f7fa", "#0072b2", body)
#let report-caution(body) = panel("#fff6e5", "#d55e00", body)
#let report-check(body) = panel("#f2f9f6", "#009e73", body)
#let report-formula(body) = pad(left: 1.5em, body)
#let report-note(body) = text(size: 9pt, fill: rgb("#52606d"), body)
#let report-colophon = report-note
#let report-provenance = report-note
#let report-above(body) = highlight(fill: rgb("#005a8e"), extent: 3pt, text(fill: white, body))
#let report-below(body) = highlight(fill: rgb("#cfe5f3"), extent: 3pt, body)
#let report-worked(marks, formula) = block(breakable: false, grid(columns: (2cm, 1fr), align: horizon, {
  set table(stroke: 0.3pt + rgb("#9aa5b1"))
  marks
}, formula))
#let report-small(body) = [#linebreak()#box(text(size: 0.84em, fill: rgb("#52606d"), body))]

#set par(justify: false)
#show heading: set block(above: 1.5em, below: 0.8em)
#set table(inset: (x: 5pt, y: 4pt), stroke: (_, y) => (bottom: (if y == 0 { 0.8pt } else { 0.3pt }) + rgb("#9aa5b1")))
#show table: set text(size: 9.5pt, hyphenate: false)
#show table: set par(leading: 0.4em)
#show figure: set block(above: 1.3em, below: 1.3em)
#show figure.caption: set text(size: 9.5pt, fill: rgb("#52606d"))
#show raw: set text(size: 7.6pt)

// A table with many columns gets smaller type. In one with few, long text wraps instead.
#show table: it => layout(page => {
  let fit = calc.max(0.62, calc.min(1, 7 / it.columns.len()), calc.min(1, page.width / measure(it).width))
  if fit < 1 { show table.cell: set text(size: fit * 1em); it } else { it }
})

// A table stays whole if it can, and a long one runs over the page.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show figure.caption.where(kind: "quarto-float-tbl"): it => block(sticky: true, it)
#show figure.where(kind: "quarto-float-tbl"): it => layout(page => {
  block(width: 100%, breakable: measure(it, width: page.width).height > 0.5 * page.height, it)
})
