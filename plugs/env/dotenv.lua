-- Reads .env files. Nothing in a value is expanded, so `$` is always just a dollar sign.
local plugrun = require("plugrun")

local ESCAPES = { n = "\n", r = "\r", t = "\t", ['"'] = '"', ["\\"] = "\\", ["$"] = "$" }

---@param text string
---@param from integer just after the opening quote
---@param quote string
---@return string? value nil if the quote is never closed
---@return integer after
local function readQuoted(text, from, quote)
  local special = quote == '"' and '["\\]' or quote
  local at = text:find(special, from)
  while at and text:sub(at, at) == "\\" do
    at = text:find(special, at + 2)
  end
  if not at then
    return nil, from
  end
  local raw = text:sub(from, at - 1)
  return quote == '"' and raw:gsub("\\(.)", ESCAPES) or raw, at + 1
end

---@param line string
---@return string
local function withoutComment(line)
  local comment = line:find("[ \t]#")
  line = line:sub(1, comment or -1)
  return line:match("^[ \t]*()") > #line and "" or line:match("^[ \t]*(.*[^ \t])")
end

---A mistake's message names the line, but never shows it, since it may hold a secret.
---@param text string
---@param file string
---@return { name: string, value: string }[] variables in the file's order
return function(text, file)
  local at = 1
  ---@param cause string
  local function refuse(cause)
    local _, breaks = text:sub(1, at - 1):gsub("\n", "")
    plugrun.fail("BAD_INPUT", ("%s:%d: %s"):format(file, breaks + 1, cause))
  end

  text = text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n") .. "\n"
  local _, invalid = utf8.len(text)
  if invalid or text:find("\0", 1, true) then
    at = invalid or 1
    refuse("this is not UTF-8 text; save the file as UTF-8")
  end

  local variables = {}
  while at <= #text do
    local lineEnd = text:find("\n", at, true) or #text
    if text:find("^[ \t]*[^ \t#\n]", at) then
      local start = text:match("^[ \t]*export[ \t]+()[^=]", at) or at
      local name, after = text:match("^[ \t]*([%a_][%w_.-]*)[ \t]*=()", start)
      if not name then
        refuse("expected NAME=VALUE, with a name of plain letters, digits and _")
      end
      local quote, inside = text:match("^[ \t]*([\"'])()", after)
      local value = withoutComment(text:sub(after, lineEnd - 1)) ---@type string?
      if quote then
        value, after = readQuoted(text, inside, quote)
        if not value then
          refuse(("the %s that opens the value of %s is never closed"):format(quote, name))
        elseif not text:find("^[ \t]*[#\n]", after) then
          refuse(("there is more after the %s that closes the value of %s"):format(quote, name))
        end
        lineEnd = text:find("\n", after, true) or #text
      end
      variables[#variables + 1] = { name = name, value = value }
    end
    at = lineEnd + 1
  end
  return variables
end
