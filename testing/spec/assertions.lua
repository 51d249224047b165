---@meta plugrun.spec.assertions
-- `assert` in busted's spelling, such as assert.are.same and assert.is_not_nil.
local show = require("plugrun.spec.show")

---@class plugrun.spec.Verdict
---@field holds boolean
---@field subject any
---@field claim string such as "be nil"
---@field object? any
---@field details? string why it does not hold, in place of the subject
---@field message? any the spec's own
---@field results? any[] what the assertion returns

---@type table<string, fun(...: any): plugrun.spec.Verdict>
local checks = {}

for name, holds in pairs({
  ["true"] = function(value)
    return value == true
  end,
  ["false"] = function(value)
    return value == false
  end,
  truthy = function(value)
    return not not value
  end,
  falsy = function(value)
    return not value
  end,
}) do
  checks[name] = function(value, message)
    return { holds = holds(value), subject = value, claim = "be " .. name, message = message }
  end
end

for name in ("nil boolean number string table function userdata thread"):gmatch("%a+") do
  checks[name] = function(value, message)
    local claim = name == "nil" and "be nil" or "be a " .. name
    return { holds = type(value) == name, subject = value, claim = claim, message = message }
  end
end

checks.same = function(expected, actual, message)
  local details = show.differences(expected, actual)
  return {
    holds = not details,
    subject = actual,
    claim = "be the same",
    details = details,
    message = message,
  }
end

checks.equal = function(expected, actual, message)
  local holds = expected == actual
  local details = not holds
      and (show.differences(expected, actual) or "they are alike, but not one table")
    or nil
  return {
    holds = holds,
    subject = actual,
    claim = "be equal",
    details = details,
    message = message,
  }
end

checks.near = function(expected, actual, tolerance, message)
  local claim = ("be within %s of"):format(tolerance)
  local holds = math.abs(expected - actual) <= tolerance
  return { holds = holds, subject = actual, claim = claim, object = expected, message = message }
end

---@param subject any
---@param claim string
---@param pattern string
---@param ... any where to begin, whether it is plain text, and a message, each of them optional
---@return plugrun.spec.Verdict
local function matching(subject, claim, pattern, ...)
  local init, plain, message = ...
  if type(init) == "string" and not tonumber(init) then
    message, init, plain = ...
  end
  local text = subject ~= nil and tostring(subject)
  local results = {}
  if text and plain then
    results[1] = text:find(pattern, init, true) and pattern
  elseif text then
    results = { text:match(pattern, init) }
  end
  return {
    holds = results[1] ~= nil,
    subject = text or nil,
    claim = claim,
    object = pattern,
    message = message,
    results = results,
  }
end

checks.matches = function(pattern, actual, ...)
  if actual == nil then
    error("expected a string to match, not nil", 3)
  end
  return matching(actual, "match", pattern, ...)
end

---@param action function
---@return boolean raised
---@return any failure without the file and line that `error` puts in front
local function attempt(action)
  if type(action) ~= "function" and not (getmetatable(action) or {}).__call then
    error("expected a function to call, not " .. show.value(action), 4)
  end
  local ok, failure = pcall(action)
  return not ok, type(failure) == "string" and failure:gsub("^.-:%d+: ", "", 1) or failure
end

local NO_ERROR = { holds = false, claim = "raise an error", details = "it returned" }

checks.error = function(action, expected, message)
  local raised, failure = attempt(action)
  local actual = type(expected) == "string" and tostring(failure) or failure
  local details = raised and expected ~= nil and show.differences(expected, actual) or nil
  return not raised and NO_ERROR
    or {
      holds = not details,
      subject = failure,
      claim = "be raised",
      details = details,
      message = message,
      results = { failure },
    }
end

checks.error_matches = function(action, pattern, ...)
  local raised, failure = attempt(action)
  return raised and matching(failure, "be an error that matches", pattern, ...) or NO_ERROR
end

local aliases = {
  equals = "equal",
  match = "matches",
  errors = "error",
  error_match = "error_matches",
  matches_error = "error_matches",
  match_error = "error_matches",
}
local modifiers =
  { is = false, are = false, was = false, has = false, does = false, ["not"] = true, no = true }

---@param verdict plugrun.spec.Verdict
---@param negated boolean
---@return string
local function explain(verdict, negated)
  local text = verdict.details and ("expected it to %s:\n%s"):format(verdict.claim, verdict.details)
    or ("expected %s %sto %s%s"):format(
      show.value(verdict.subject),
      negated and "not " or "",
      verdict.claim,
      verdict.object ~= nil and " " .. show.value(verdict.object) or ""
    )
  return verdict.message ~= nil and tostring(verdict.message) .. "\n" .. text or text
end

local chains = { [false] = {}, [true] = {} }

---@param key string such as "is_not_nil"
---@param negated boolean
---@return function|table
local function resolve(key, negated)
  local check = checks[aliases[key:lower()] or key:lower()]
  if check then
    return function(...)
      local verdict = check(...)
      if verdict.holds == negated then
        error(explain(verdict, negated), 2)
      end
      return table.unpack(verdict.results or {})
    end
  end
  local word, rest = key:lower():match("^(%a*)_?(.*)$")
  if modifiers[word] == nil then
    error(("`plugrun test` has no assert.%s; busted may"):format(key), 3)
  end
  negated = negated ~= modifiers[word]
  return rest == "" and chains[negated] or resolve(rest, negated)
end

for negated, words in pairs(chains) do
  setmetatable(words, {
    __index = function(chain, key)
      chain[key] = resolve(key, negated)
      return chain[key]
    end,
    __call = function(_, value, message, ...)
      if (not value) ~= negated then
        error(message or "assertion failed!", 2)
      end
      return value, message, ...
    end,
  })
end

return chains[false]
