-- Gives Word real tables with sensible widths, figures as PNG, and the styles in word-styles.xml.

local shared = require("./shared")
local get_all_rows = shared.get_all_rows
local read_file = shared.read_file
local tidy_dataframe = shared.tidy_dataframe

local WORD_STYLES = { lead = "Lead", caution = "Caution", check = "Check", note = "Note", colophon = "Note", provenance = "Note" }

local function apply_style(blocks, style) return pandoc.Div(blocks, { ["custom-style"] = style }) end

-- By default Word divides a table's width equally. A column gets room for its longest word, and
-- for more of its text if the page has any left.
local function size_columns(table)
  local min_width, max_width, total_min, total_max = {}, {}, 0, 0
  for column = 1, #table.colspecs do
    min_width[column], max_width[column] = 3, 3
    for _, row in ipairs(get_all_rows(table)) do
      local text = row.cells[column] and pandoc.utils.stringify(row.cells[column].contents) or ""
      local interval = text:match("^%S+%d +(%(%S*%d.*%d%))$") -- it goes below its value, in smaller type
      local length = interval and 0.7 * utf8.len(interval) or utf8.len(text)
      min_width[column] = math.max(min_width[column], interval and length or math.min(20, length / 3))
      for word in (interval and "" or text):gmatch("[^ ]+") do
        min_width[column] = math.max(min_width[column], math.min(16, utf8.len(word)))
      end
      max_width[column] = math.max(max_width[column], min_width[column], length)
    end
    -- A computer without Calibri uses a wider font, in which a word must still fit.
    min_width[column] = 1.35 * min_width[column] + 2
    max_width[column] = math.max(min_width[column], 1.2 * max_width[column] + 2)
    total_min, total_max = total_min + min_width[column], total_max + max_width[column]
  end
  local page_width = 104 -- characters
  local proportion = math.max(0, math.min(1, (page_width - total_min) / math.max(1, total_max - total_min)))
  for column, spec in ipairs(table.colspecs) do
    spec[2] = (min_width[column] + proportion * (max_width[column] - min_width[column])) / math.max(page_width, total_min)
  end
end

-- Quarto wraps each numbered figure and table in a table of one cell, which Word cannot break over a page.
local function unwrap_float(cell)
  local is_table = false
  cell.contents:walk({ Table = function() is_table = true end })
  return cell.contents:walk({
    Para = function(para)
      local first = para.content[1]
      if is_table and first and first.t == "RawInline" and first.text:match("ImageCaption") then
        para.content:remove(1)
        return apply_style(para, "Table Caption")
      end
    end,
    Plain = function(plain)
      if #plain.content == 1 and plain.content[1].t == "Image" then return apply_style(pandoc.Para(plain.content), "Figure") end
    end,
  })
end

return {
  Table = function(table)
    local rows = get_all_rows(table)
    if #rows == 1 and #table.colspecs == 1 and #table.head.rows == 0 then return unwrap_float(rows[1].cells[1]) end
    size_columns(tidy_dataframe(table))
    rows = get_all_rows(table)
    for number, row in ipairs(rows) do
      for _, cell in ipairs(row.cells) do -- a short table stays on one page
        local text = cell.contents:walk({ Plain = function(plain) return pandoc.Para(plain.content) end })
        cell.contents = { apply_style(text, (#rows <= 12 and number < #rows or number == 1) and "Cell Kept" or "Cell") }
      end
    end
    return table
  end,
  Div = function(div)
    div.attributes["custom-style"] = div.attributes["custom-style"] or WORD_STYLES[div.classes[1]]
    return div
  end,
  Span = function(span)
    if span.classes:includes("small") then
      return { pandoc.LineBreak(), pandoc.Span(span.content, { ["custom-style"] = "Small" }) }
    end
  end,
  Image = function(image) -- Word cannot take SVG, so the run leaves a PNG of each figure
    local png = image.src:match("%.svg$") and "_rendered/" .. pandoc.utils.sha1(read_file(image.src)) .. ".png"
    if png and read_file(png) then
      local points = shared.get_svg_width(image.src)
      image.attributes.width = image.attributes.width or points and string.format("%.2fin", math.min(6.5, points / 72))
      image.src = png
    end
    local alt = image.attributes["fig-alt"] or image.attributes.alt
    if alt then image.caption = alt end
    return image
  end,
}
