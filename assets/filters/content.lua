-- Decides what is in the document, before Quarto numbers its figures and tables, and checks every reference in it.

local is_html = quarto.doc.is_format("html")

local function raise_input_error(message)
  local file = io.open("_rendered/error.txt", "wb") -- which the pipeline reads
  if file then file:write(message):close() end
  io.stderr:write("Error: " .. message .. "\n")
  os.exit(1)
end

local colophons = pandoc.Blocks({})
local content = {
  Div = function(div)
    local has_class = function(class) return div.classes:includes(class) end
    if has_class("quarto-embed-nb-cell") then return div.content end -- or its headings would miss the contents
    if has_class("screen-only") then return is_html and div.content or {} end
    if has_class("colophon") then -- it goes last
      colophons:insert(div)
      return {}
    end
    if (has_class("check") or has_class("listing")) and not is_html then -- a printed page cannot fold content
      return div:walk({ Plain = function(summary) return pandoc.Para(pandoc.Emph(summary.content .. { pandoc.Str(":") })) end })
    end
  end,
  Header = function(header)
    if header.classes:includes("placeholder") then return {} end
  end,
  Table = function(table) -- columns are sized by what they hold, and not by the length of the Markdown's lines
    table.colspecs = table.colspecs:map(function(column) return { column[1] } end)
    return table
  end,
}

local NUMBERED = { fig = true, tbl = true, sec = true, eq = true, lst = true }

-- GitHub, Jupyter and Pandoc each derive a heading's anchor differently, but all keep its letters.
local function normalize_anchor(text)
  text = text:gsub("%%(%x%x)", function(code) return string.char(tonumber(code, 16)) end)
  return (pandoc.text.lower(text):gsub("\u{2019}", ""):gsub("[%p%s]", ""))
end

local function check_references(doc)
  local known, headings = {}, {}
  local function register_label(element) known[element.identifier] = true end
  doc.blocks:walk({
    Div = register_label, Span = register_label, Image = register_label, Figure = register_label, CodeBlock = register_label,
    Table = function(table)
      register_label(table)
      known[pandoc.utils.stringify(table.caption.long):match("{#([%w_-]+)") or ""] = true
    end,
    Header = function(header)
      register_label(header)
      local key = normalize_anchor(pandoc.utils.stringify(header))
      headings[key] = headings[key] or header.identifier
    end,
  })
  for label in pandoc.utils.stringify(doc.blocks):gmatch("{#([%w_-]+)") do known[label] = true end -- an equation's
  local function reject_reference(reference)
    local labels = pandoc.List()
    for label in pairs(known) do
      if label:sub(1, 4) == reference:sub(2, 5) and NUMBERED[label:match("^%a+")] then labels:insert("@" .. label) end
    end
    labels:sort()
    local others = #labels > 0 and " It has " .. table.concat(labels, ", ") .. "." or ""
    local edition = require("./shared").read_file("_rendered/edition.txt")
    raise_input_error("The text refers to " .. reference .. ", which the " .. edition .. " edition of this report lacks." .. others)
  end
  return doc:walk({
    Cite = function(cite)
      for _, citation in ipairs(cite.citations) do
        local label = citation.id:gsub("^%u", string.lower)
        if NUMBERED[label:match("^(%a+)%-")] and not known[label] then reject_reference("@" .. label) end
      end
    end,
    Link = function(link)
      local anchor = link.target:match("^#(.+)")
      if anchor and not known[anchor] then
        link.target = "#" .. (headings[normalize_anchor(anchor)] or reject_reference(link.target))
        return link
      end
    end,
    Code = function(code)
      if code.text:match("^{python}%s") then
        raise_input_error("The value `" .. code.text .. "` was not evaluated. Put it on one line, in the notebook or in the notes.")
      end
    end,
  })
end

-- A printed page cannot fold code, so the code that HTML folds under a summary moves to an appendix.
local function move_folded_code(doc)
  local appendix = pandoc.Blocks({})
  local section_title = pandoc.Inlines({})
  doc = doc:walk({
    traverse = "topdown",
    Header = function(header) section_title = header.content end,
    CodeBlock = function(code)
      local summary = code.attributes["code-summary"]
      if not summary then return nil end
      appendix:extend({ pandoc.Para(pandoc.Emph(section_title .. pandoc.Inlines(": " .. summary))), code })
      return {}
    end,
    Div = function(div)
      if not div.classes:includes("listing") then return nil end
      appendix:insert(div)
      return {}, false
    end,
  })
  if #appendix > 0 then appendix:insert(1, pandoc.Header(2, "Appendix: supporting code", { id = "supporting-code" })) end
  doc.blocks:extend(appendix)
  return doc
end

function Pandoc(doc)
  if quarto.doc.input_file:match("%.ipynb$") then
    raise_input_error("A notebook is not rendered directly. In its directory, run `quarto render` with no file name.")
  end
  if not (is_html or quarto.doc.is_format("typst") or quarto.doc.is_format("docx")) then
    raise_input_error("The formats are html, typst and docx. For a PDF, run: quarto render --to typst")
  end
  doc = doc:walk(content)
  if not is_html then doc = move_folded_code(doc) end
  doc.blocks:extend(colophons)
  doc = check_references(doc)
  return doc
end
