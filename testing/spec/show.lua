---@meta plugrun.spec.show
-- Values, and the differences between them, as a failed test shows them.
local show = {}

local MOST_DIFFERENCES, DEEPEST, LONGEST = 8, 6, 400

---@param value table
---@return any[] keys numbers first, and each kind in order
local function sortedKeys(value)
  local keys = {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then
      return type(a) < type(b)
    end
    return type(a) == "number" and a < b or type(a) ~= "number" and tostring(a) < tostring(b)
  end)
  return keys
end

---@param key any
---@return boolean
local function isName(key)
  return type(key) == "string" and key:find("^[%a_][%w_]*$") ~= nil
end

---@param value any
---@param depth integer
---@return string
local function render(value, depth)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\n", "n"))
  elseif type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return tostring(value)
  elseif depth > DEEPEST then
    return "{ ... }"
  end
  local parts = {}
  for position, key in ipairs(sortedKeys(value)) do
    local label = key == position and ""
      or (isName(key) and key or "[" .. render(key, DEEPEST) .. "]") .. " = "
    parts[position] = label .. render(value[key], depth + 1)
  end
  return #parts > 0 and "{ " .. table.concat(parts, ", ") .. " }" or "{}"
end

---@param value any
---@return string
function show.value(value)
  local text = render(value, 1)
  return #text > LONGEST and text:sub(1, LONGEST) .. " ..." or text
end

---@param text string
---@return string[]
local function linesOf(text)
  local lines = {}
  for line in (text .. "\n"):gmatch("(.-)\n") do
    lines[#lines + 1] = line
  end
  return lines
end

---@param expected any
---@param actual any
---@param path string
---@param found string[]
---@param seen table<table, table> pairs that are being compared, so that a cycle ends
local function compare(expected, actual, path, found, seen)
  if rawequal(expected, actual) or #found >= MOST_DIFFERENCES then
    return
  elseif type(expected) == "table" and type(actual) == "table" then
    if seen[expected] == actual then
      return
    end
    seen[expected] = actual
    local left, right, keys = {}, {}, {}
    for key, item in pairs(expected) do
      left[key], keys[key] = item, true
    end
    for key, item in pairs(actual) do
      right[key], keys[key] = item, true
    end
    for _, key in ipairs(sortedKeys(keys)) do
      local step = isName(key) and "." .. key or "[" .. render(key, DEEPEST) .. "]"
      compare(left[key], right[key], path .. step, found, seen)
    end
    return
  elseif type(expected) == "string" and type(actual) == "string" and expected:find("\n.") then
    local left, right, line = linesOf(expected), linesOf(actual), 1
    while left[line] == right[line] do
      line = line + 1
    end
    expected, actual, path = left[line], right[line], ("%s line %d"):format(path, line)
  end
  local place = path == "" and "" or "at " .. path:gsub("^ ", "") .. "\n"
  found[#found + 1] = ("%s  expected: %s\n    actual: %s"):format(
    place,
    show.value(expected),
    show.value(actual)
  )
end

---@param expected any
---@param actual any
---@return string? differences nil if the two are the same all the way down
function show.differences(expected, actual)
  local found = {}
  compare(expected, actual, "", found, {})
  return found[1] and table.concat(found, "\n")
end

return show
