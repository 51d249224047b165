-- testing.mock: stand-ins by name for steps, tasks, commands and requests, on any test host.
local native = require("plugrun.testing.stage")
local plugrun = require("plugrun")
local staging = require("plugrun.testing.staging")

local KINDS = { "steps", "tasks", "signals", "commands", "http" }
local NAMES = { step = "steps", task = "tasks", signal = "signals" }

---@param answer plugrun.MockAnswer
---@param what string
local function checkAnswer(answer, what)
  staging.checkKeys(answer, what, { "returns", "fails", "hangs", "times" })
  local count = (answer.returns ~= nil and 1 or 0)
    + (answer.fails and 1 or 0)
    + (answer.hangs and 1 or 0)
  if count > 1 then
    plugrun.fail("MISUSE", what .. ": give one of returns, fails and hangs")
  elseif
    answer.times ~= nil and not (math.type(answer.times) == "integer" and answer.times > 0)
  then
    plugrun.fail("MISUSE", what .. ": times must be a whole number above 0")
  elseif type(answer.fails) == "table" then
    staging.checkKeys(answer.fails, what .. ", fails", { "code", "message", "retryable" })
  end
end

---@param mock plugrun.Mock
---@param what string
---@param unused table<string, boolean>
---@return fun(input: any): { returns: any, fails: table?, hangs: any }
local function sequence(mock, what, unused)
  local answers = type(mock) == "function" and { { returns = mock } }
    or type(mock) == "table" and mock[1] and mock
    or { mock }
  for _, answer in ipairs(answers) do
    checkAnswer(answer --[[@as table]], what)
  end
  local at, uses = 1, 0
  unused[what] = true
  return function(input)
    if at < #answers and uses == (answers[at].times or 1) then
      at, uses = at + 1, 0
    end
    uses, unused[what] = uses + 1, nil
    local returns, fails = answers[at].returns, answers[at].fails
    if type(returns) == "function" then
      returns = returns(input)
    end
    fails = fails and (type(fails) == "table" and fails or { code = fails })
    return {
      returns = returns,
      hangs = answers[at].hangs or nil,
      fails = fails and {
        code = fails.code or "FAILED",
        message = fails.message or "the mock made it fail",
        kind = fails.retryable and "infrastructure" or "defect",
      },
    }
  end
end

---@param host plugrun.TestHost
---@param name string
---@param answer function
local function scriptCommand(host, name, answer)
  local words = {}
  for word in name:gmatch("%S+") do
    words[#words + 1] = word
  end
  host.script(words, function(call)
    local given = answer(call)
    return given.fails
        and { code = math.tointeger(given.fails.code) or 1, stderr = given.fails.message }
      or given.hangs and { hang = true }
      or given.returns
  end)
end

---@param host plugrun.TestHost
---@param name string
---@param answer function
local function routeRequest(host, name, answer)
  local method, url = name:match("^(%S+) (%S+)$")
  host.route(method or "*", url or name, function(request)
    local given = answer(request)
    local status = given.fails and math.tointeger(given.fails.code)
    return status and { status = status, body = given.fails.message }
      or given.fails and { refused = true }
      or given.hangs and { hang = true }
      or given.returns
  end)
end

---The host's last rule wins, so the most exact name comes last.
---@param answers table<string, function>
---@return string[]
local function shortestFirst(answers)
  local names = {}
  for name in pairs(answers) do
    names[#names + 1] = name
  end
  table.sort(names, function(a, b)
    return #a < #b or #a == #b and a < b
  end)
  return names
end

---@param host plugrun.TestHost
---@param mocks plugrun.Mocks
---@param otherwise? fun(call: table): table? for what has no mock
---@return table<string, boolean> unused
return function(host, mocks, otherwise)
  local answers, unused = {}, {}
  staging.checkKeys(mocks, "the mocks", KINDS)
  for _, kind in ipairs(KINDS) do
    answers[kind] = {}
    for name, mock in pairs(mocks[kind] or {}) do
      answers[kind][name] = sequence(mock, ('%s["%s"]'):format(kind, name), unused)
    end
  end
  for _, name in ipairs(shortestFirst(answers.commands)) do
    scriptCommand(host, name, answers.commands[name])
  end
  for _, name in ipairs(shortestFirst(answers.http)) do
    routeRequest(host, name, answers.http[name])
  end
  native.setMock(host, function(call)
    local answer = not call.forHandler and answers[NAMES[call.kind]][call.name]
    if answer then
      return answer(call.input)
    end
    return otherwise and otherwise(call)
  end)
  return unused
end
