-- What the style sheet cannot do alone: row headers, and scrolling for wide tables and figures.

local shared = require("./shared")
local tidy_dataframe = shared.tidy_dataframe

-- A list and not a map, so that the attributes come in the same order on every run.
local function wrap_scrollable(element, label)
  return pandoc.Div(element, pandoc.Attr("", { "scroll" }, { { "tabindex", "0" }, { "role", "group" }, { "aria-label", label } }))
end

local COLUMN_PIXELS, MAX_HEIGHT_PIXELS, MIN_SCALE = 736, 640, 1.45

-- Figures are laid out for a phone. Enlarged to fill the column, their text would dwarf the page's, so it grows less.
local function limit_text_size(path, svg, width)
  local style = string.format("<style>@media (min-width: %.0fpx) { text { --scale: 0.8 } }</style>", 1.75 * width)
  svg = svg:gsub("font%-size: ([%d.]+px)", "font-size: calc(%1 * var(--scale, 1))"):gsub("</svg>%s*$", style .. "</svg>")
  assert(io.open(path, "wb")):write(svg):close()
end

-- A figure fills the column unless that makes it very tall. It shrinks until 10-point text is 11 pixels, then scrolls.
local function size_figure(block)
  local image = #block.content == 1 and block.content[1].t == "Image" and block.content[1]
  local width = image and shared.get_svg_width(image.src)
  if not width then return nil end
  local svg = shared.read_file(image.src)
  local height = tonumber(svg:match('<svg[^>]* height="([%d.]+)pt"')) or width
  local scale = math.max(MIN_SCALE, math.min(COLUMN_PIXELS / width, MAX_HEIGHT_PIXELS / height))
  if image.src:match("^report_files/") then limit_text_size(image.src, svg, width) end -- never a user's own file
  image.attributes.style = string.format("width: %.0fpx; min-width: %dpx", width * scale, math.ceil(width * 1.1))
  return wrap_scrollable(pandoc.Plain(image), "Figure")
end

return {
  Table = function(table)
    table = tidy_dataframe(table)
    if #table.head.rows == 0 then return table end -- a formula's small matrix
    for _, body in ipairs(table.bodies) do body.row_head_columns = math.max(1, body.row_head_columns) end
    for _, row in ipairs(shared.get_all_rows(table)) do -- long text wraps whole, in a column kept wide enough to read
      for _, cell in ipairs(row.cells) do
        if utf8.len(pandoc.utils.stringify(cell.contents)) > 40 then cell.classes:insert("long") end
      end
    end
    return wrap_scrollable(table, "Table")
  end,
  Para = size_figure,
  Plain = size_figure,
  Pandoc = function(doc)
    doc.blocks:insert(1, pandoc.RawBlock("html", "<main>"))
    doc.blocks:insert(pandoc.RawBlock("html", "</main>"))
    return doc
  end,
}
