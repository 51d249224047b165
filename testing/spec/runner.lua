---@meta plugrun.spec.runner
-- Runs spec files as busted does: a block's body first, and then what it declared, in order.
local assertions = require("plugrun.spec.assertions")
local reporters = require("plugrun.spec.reporters")
local show = require("plugrun.spec.show")

---@class plugrun.spec.Block
---@field name string with those of the blocks around it
---@field body? function
---@field isTest? boolean
---@field parent? plugrun.spec.Block
---@field children plugrun.spec.Block[]
---@field hooks table<string, function[]>

---@class plugrun.spec.Failure
---@field message string
---@field line? integer
---@field skipped? boolean

---@class plugrun.spec.Settings
---@field files string[]
---@field filter? string
---@field format string
---@field colour boolean

local clock, getinfo = os.clock, debug.getinfo
local SKIP = {}

local file ---@type string
local current ---@type plugrun.spec.Block
local record ---@type fun(name: string, began: number, failure: plugrun.spec.Failure?)
local filter ---@type string?
local announce ---@type fun(what: string)

---Finds the line of the spec on which it was raised. A message that names one knows best.
---@param raised any
---@return plugrun.spec.Failure
local function describeFailure(raised)
  if raised == SKIP then
    return { message = "pending", skipped = true }
  end
  local speaks = type(raised) == "string" or (getmetatable(raised) or {}).__tostring
  local message = speaks and tostring(raised) or show.value(raised)
  if type(raised) == "table" and type(rawget(raised, "where")) == "string" then
    message = raised.where .. ": " .. message
  end
  local source, line, rest = message:match("^([^\n]-):(%d+): (.*)$")
  source = source and source:gsub("^%.%.%.", "")
  if source and file:sub(-#source) == source then
    return { message = rest, line = math.tointeger(line) }
  end
  for level = 2, math.maxinteger do
    local frame = getinfo(level, "Sl")
    if not frame or frame.source == "@" .. file then
      return { message = message, line = frame and frame.currentline }
    end
  end
  return { message = message }
end

---@param functions function[]?
---@param failure plugrun.spec.Failure? an earlier one, which stays the one to report
---@param evenSo? boolean run them in spite of it
---@return plugrun.spec.Failure?
local function runAll(functions, failure, evenSo)
  for _, each in ipairs(functions or {}) do
    if evenSo or not failure then
      local ok, raised = xpcall(each, describeFailure)
      failure = failure or not ok and raised or nil
    end
  end
  return failure
end

---@param block plugrun.spec.Block?
---@return plugrun.spec.Failure?
local function runBeforeEach(block)
  return block and runAll(block.hooks.before_each, runBeforeEach(block.parent))
end

---@param test plugrun.spec.Block
local function runTest(test)
  local began = clock()
  if not test.body then
    record(test.name, began, describeFailure(SKIP))
    return
  end
  current = test
  announce(('%s: the test "%s"'):format(file, test.name))
  local failure = runAll({ test.body }, runBeforeEach(test.parent))
  failure = runAll(test.hooks.finally, failure, true)
  local block = test.parent
  while block do
    failure = runAll(block.hooks.after_each, failure, true)
    block = block.parent
  end
  record(test.name, began, failure)
end

---@param block plugrun.spec.Block
local function runBlock(block)
  local began = clock()
  current = block
  announce(file)
  local failure = runAll({ block.body })
  failure = runAll(block.hooks.setup, failure)
  for _, child in ipairs(failure and {} or block.children) do
    if not child.isTest then
      runBlock(child)
    elseif not filter or child.name:lower():find(filter, 1, true) then
      runTest(child)
    end
  end
  failure = runAll(block.hooks.teardown, failure, true)
  if failure then
    record(block.name == "" and file or block.name, began, failure)
  end
end

---@param isTest boolean
---@return fun(name: string, body: function?)
local function declaring(isTest)
  return function(name, body)
    if current.isTest then
      error("a test cannot declare others", 2)
    end
    name = (current.name == "" and "" or current.name .. " ") .. tostring(name)
    local block =
      { name = name, body = body, isTest = isTest, parent = current, children = {}, hooks = {} }
    table.insert(current.children, block)
  end
end

---@param kind string
---@return fun(hook: function)
local function hooking(kind)
  return function(hook)
    current.hooks[kind] = current.hooks[kind] or {}
    table.insert(current.hooks[kind], hook)
  end
end

---@param target table
---@return fun() restore
local function snapshot(target)
  local saved = {}
  for key, value in pairs(target) do
    saved[key] = value
  end
  return function()
    for key in pairs(target) do
      target[key] = saved[key]
    end
    for key, value in pairs(saved) do
      target[key] = value
    end
  end
end

---@return fun() restore for the modules and the globals
local function insulate()
  local restoreModules, restoreGlobals = snapshot(package.loaded), snapshot(_G)
  return function()
    restoreModules()
    restoreGlobals()
  end
end

local vocabulary = { assert = assertions }
for names, word in pairs({
  ["describe context expose"] = declaring(false),
  insulate = function(name, body)
    declaring(false)(name, function()
      local restore = insulate()
      body()
      hooking("teardown")(restore)
    end)
  end,
  ["it spec test"] = declaring(true),
  ["setup lazy_setup strict_setup"] = hooking("setup"),
  ["teardown lazy_teardown strict_teardown"] = hooking("teardown"),
  before_each = hooking("before_each"),
  after_each = hooking("after_each"),
  finally = hooking("finally"),
  pending = function(name)
    return current.isTest and error(SKIP) or declaring(true)(name)
  end,
  ["spy stub mock"] = setmetatable({}, {
    __index = function()
      error("`plugrun test` has no spies, stubs or mocks; script the host, or use busted", 2)
    end,
  }),
}) do
  for name in names:gmatch("%S+") do
    vocabulary[name] = word
  end
end
setmetatable(vocabulary, { __index = _G })

---One file's modules and globals do not reach the next.
local function runFile()
  local restore = insulate()
  local chunk, mistake = loadfile(file, "t", setmetatable({}, { __index = vocabulary }))
  local body = chunk or function()
    error(mistake, 0)
  end
  runBlock({ name = "", body = body, children = {}, hooks = {} })
  restore()
end

---A spec can neither pass by leaving early, nor print into a report that a program will read.
---@param format string
local function confine(format)
  rawset(os, "exit", function()
    error("a spec must not call os.exit", 2)
  end)
  if format ~= "text" then
    io.output(io.stderr)
    rawset(_G, "print", function(...)
      local words = table.pack(...)
      for i = 1, words.n do
        io.stderr:write(tostring(words[i]), i < words.n and "\t" or "")
      end
      io.stderr:write("\n")
    end)
  end
end

---@param settings plugrun.spec.Settings
---@param announcer fun(what: string) hears what is about to run
---@return boolean passed
return function(settings, announcer)
  announce = announcer
  local reporter = reporters[settings.format](settings.colour)
  local results, totals = {}, { passed = 0, failed = 0, skipped = 0 }
  filter = settings.filter and settings.filter:lower()
  record = function(name, began, failure)
    local status = not failure and "passed" or failure.skipped and "skipped" or "failed"
    local result = { name = name, file = file, status = status, seconds = clock() - began }
    if failure and not failure.skipped then
      result.message, result.line = failure.message or tostring(failure), failure.line
    end
    results[#results + 1], totals[status] = result, totals[status] + 1
    if reporter.each then
      reporter.each(result, #results)
    end
  end
  confine(settings.format)
  for _, each in ipairs(settings.files) do
    file = each
    runFile()
  end
  reporter.finish(results, totals)
  if totals.passed + totals.failed == 0 then
    error(
      filter and ('no test that ran has "%s" in its name'):format(settings.filter) or "no test ran",
      0
    )
  end
  return totals.failed == 0
end
