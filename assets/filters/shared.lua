-- Functions that the filters for the three formats share.

local function read_file(path)
  local file = io.open(path, "rb")
  local content = file and file:read("a")
  if file then file:close() end
  return content
end

local function get_svg_width(path) -- in points, or nil if the file is not an SVG with such a width
  local svg = path:match("%.svg$") and read_file(path)
  return svg and tonumber(svg:match('<svg[^>]* width="([%d.]+)pt"'))
end

local function is_number(cell)
  local text = pandoc.utils.stringify(cell.contents)
  return text == "" or text == "NaN" or text == "undefined" or text == "..." or tonumber((text:gsub("[,%%]", ""))) ~= nil
end

-- pandas leaves alignment to Jupyter's style sheet, and gives the index's name a row of its own.
local function tidy_dataframe(table)
  if not (table.classes:includes("dataframe") and #table.bodies == 1) then return table end
  local head, rows = table.head.rows, table.bodies[1].body
  local last = head[#head]
  if #head == 2 and #head[1].cells == #last.cells and pandoc.utils.stringify(head[1].cells[1].contents) == "" then
    local names = last.cells:filter(function(cell) return #cell.contents > 0 end)
    if #names < #last.cells and #last.cells[#last.cells].contents == 0 then
      for column, cell in ipairs(names) do head[1].cells[column] = cell end
      head:remove(2)
    end
  end
  for column, spec in ipairs(table.colspecs) do
    local is_numeric = column > 1
    for _, row in ipairs(rows) do -- counted from the right, since a repeated index leaves cells out on the left
      local cell = row.cells[column - #table.colspecs + #row.cells]
      is_numeric = is_numeric and (not cell or is_number(cell))
    end
    spec[1] = is_numeric and pandoc.AlignRight or pandoc.AlignLeft
  end
  return table
end

local function get_all_rows(table)
  local rows = table.head.rows:clone()
  for _, body in ipairs(table.bodies) do rows:extend(body.body) end
  return rows
end

return { get_all_rows = get_all_rows, read_file = read_file, get_svg_width = get_svg_width, tidy_dataframe = tidy_dataframe }
