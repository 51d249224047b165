---@meta plugrun.spec.reporters
-- The ways of telling how the tests went.
local json = require("plugrun").json

---@class plugrun.spec.Result
---@field name string
---@field file string
---@field line? integer of a failure
---@field status "passed"|"failed"|"skipped"
---@field message? string
---@field seconds number

---@class plugrun.spec.Totals
---@field passed integer
---@field failed integer
---@field skipped integer

---@class plugrun.spec.Reporter
---@field each? fun(result: plugrun.spec.Result, number: integer)
---@field finish fun(results: plugrun.spec.Result[], totals: plugrun.spec.Totals)

---@type table<string, fun(colour: boolean): plugrun.spec.Reporter>
local reporters = {}

local stdout = io.stdout

---Only UTF-8, with no control characters but line breaks and tabs.
---@param text string
---@return string
local function printable(text)
  local parts, from = {}, 1
  repeat
    local _, bad = utf8.len(text, from)
    parts[#parts + 1] = text:sub(from, (bad or 0) - 1)
    from = (bad or 0) + 1
  until not bad
  return (table.concat(parts, "?"):gsub("[\0-\8\11-\31\127]", "?"))
end

---@param text string
---@param prefix string
---@return string
local function indented(text, prefix)
  return printable(text):gsub("[^\n]+", prefix .. "%0") .. "\n"
end

---@param result plugrun.spec.Result
---@return string
local function place(result)
  return result.line and result.file .. ":" .. result.line or result.file
end

---@param result plugrun.spec.Result
---@return string?
local function failingLine(result)
  local file <close> = result.line and io.open(result.file)
  local number = 0
  for line in file and file:lines() or next, {} do
    number = number + 1
    if number == result.line then
      return line:match("^%s*(.-)%s*$")
    end
  end
end

reporters.text = function(colour)
  local function paint(code, text)
    return colour and ("\27[%dm%s\27[0m"):format(code, text) or text
  end
  return {
    each = function(result)
      if result.status == "skipped" then
        stdout:write(paint(33, "SKIPPED "), printable(result.name), "\n")
      elseif result.status == "failed" then
        local line = failingLine(result)
        stdout:write(paint(31, "FAILED "), printable(result.name), "\n")
        stdout:write(indented(place(result) .. (line and ": " .. line or ""), "  "))
        stdout:write(indented(result.message, "    "), "\n")
      end
    end,
    finish = function(_, totals)
      local summary = ("%d passed, %d failed, %d skipped"):format(
        totals.passed,
        totals.failed,
        totals.skipped
      )
      stdout:write(paint(totals.failed > 0 and 31 or 32, summary), "\n")
    end,
  }
end

reporters.tap = function()
  stdout:write("TAP version 13\n")
  return {
    each = function(result, number)
      local name = printable(result.name):gsub("[#\\]", "\\%0"):gsub("\n", " ")
      local verdict = result.status == "failed" and "not ok" or "ok"
      stdout:write(
        ("%s %d - %s%s\n"):format(
          verdict,
          number,
          name,
          result.status == "skipped" and " # SKIP" or ""
        )
      )
      if result.status == "failed" then
        stdout:write(indented(place(result) .. "\n" .. result.message, "# "))
      end
    end,
    finish = function(results)
      stdout:write("1..", #results, "\n")
    end,
  }
end

---@param text string
---@return string
local function xml(text)
  return (
    printable(text):gsub(
      '[<>&"]',
      { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;", ['"'] = "&quot;" }
    )
  )
end

reporters.junit = function()
  return {
    finish = function(results, totals)
      stdout:write('<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n')
      local head = '<testsuite name="plugrun test" tests="%d" failures="%d" skipped="%d">\n'
      stdout:write(head:format(#results, totals.failed, totals.skipped))
      for _, result in ipairs(results) do
        local body = result.status == "skipped" and "<skipped/>" or ""
        if result.status == "failed" then
          body = ('<failure message="%s">%s</failure>'):format(
            xml(result.message:match("[^\n]*")),
            xml(place(result) .. "\n" .. result.message)
          )
        end
        local case = '<testcase classname="%s" name="%s" time="%.6f">%s</testcase>\n'
        stdout:write(case:format(xml(result.file), xml(result.name), result.seconds, body))
      end
      stdout:write("</testsuite>\n</testsuites>\n")
    end,
  }
end

reporters.json = function()
  return {
    finish = function(results, totals)
      for _, result in ipairs(results) do
        result.name, result.file = printable(result.name), printable(result.file)
        result.message = result.message and printable(result.message)
      end
      stdout:write(json.encode({ totals = totals, tests = json.array(results) }), "\n")
    end,
  }
end

return reporters
