-- testing.simulate: a whole config, from its start to its teardown, with time that jumps.
local check = require("plugrun.testing.expectations")
local driver = require("plugrun.testing.driver")
local mock = require("plugrun.testing.mock")
local native = require("plugrun.testing.stage")
local outcome = require("plugrun.testing.outcome")
local plugrun = require("plugrun")
local staging = require("plugrun.testing.staging")

-- stylua: ignore
local OPTIONS = {
  "id", "prompt", "seed", "env", "prepare", "mocks", "signals",
  "resumes", "teardown", "crashAt", "rounds", "allowProblems",
}

---@param host plugrun.TestHost
---@param given (string|plugrun.SimulatedSignal)[]
---@return table[]
local function signalsOf(host, given)
  local signals = {}
  for at, each in ipairs(given) do
    local signal = type(each) == "string" and { name = each } or each --[[@as table]]
    staging.checkKeys(signal, ("signals[%d]"):format(at), { "name", "payload", "after" })
    if type(signal.name) ~= "string" then
      plugrun.fail("MISUSE", ("signals[%d] needs a name"):format(at))
    end
    local delay = signal.after and native.peers(host).milliseconds(signal.after) or 0
    signals[at] = { name = signal.name, payload = signal.payload, due = host.clock.now() + delay }
  end
  if next(given) and not given[1] then
    plugrun.fail("MISUSE", 'signals is a list, as in { { name = "approval", payload = true } }')
  end
  return signals
end

---@param sim testing.Simulation
---@param options plugrun.SimulateOptions
local function live(sim, options)
  driver.begin(sim, options.crashAt, options.rounds)
  sim.runner.start(sim.id, { prompt = options.prompt })
  local status = driver.drive(sim)
  for _ = 1, options.resumes or 0 do
    if status == "paused" then
      sim.runner.resume(sim.id)
      status = driver.drive(sim)
    end
  end
  if status and status ~= "ended" and options.teardown ~= false then
    driver.tearDown(sim)
  end
end

---@param sim testing.Simulation
---@param unused table<string, boolean>
---@return plugrun.Simulation
local function resultOf(sim, unused)
  local _, lastEvent, crashPoints = sim.runner.progress()
  local result = {
    children = {},
    problems = sim.problems,
    unsentSignals = {},
    unusedMocks = {},
    host = sim.host,
    time = lastEvent - sim.began,
    crashPoints = crashPoints,
  }
  for at, glance in ipairs(sim.runner.sessions()) do
    local session = outcome.session(sim.runner, glance)
    function session.expect(expected)
      check(session, expected)
    end
    result.root, result.children[at - 1] = result.root or session, at > 1 and session or nil
  end
  for at, signal in ipairs(sim.signals) do
    result.unsentSignals[at] = signal.name
  end
  for name in pairs(unused) do
    table.insert(result.unusedMocks, name)
  end
  table.sort(result.unusedMocks)
  result.expect = result.root.expect
  outcome.findProblems(sim, result.root)
  return result
end

---@param config table
---@param options? plugrun.SimulateOptions
---@param origin? lightuserdata from `plugrun simulate`, where a task needs no mock
---@return plugrun.Simulation
return function(config, options, origin)
  options = options or {}
  staging.checkKeys(options, "the options", OPTIONS)
  if type(options.crashAt or {}) ~= "table" or math.type(options.resumes or 0) ~= "integer" then
    plugrun.fail("MISUSE", "crashAt is a list of numbers, and resumes a whole number")
  end
  local host = native.memoryHost({ seed = options.seed, env = options.env })
  local sim = {
    host = host,
    id = options.id or "sim",
    began = host.clock.now(),
    signals = signalsOf(host, options.signals or {}),
    handlers = {},
    problems = {},
    crashes = 0,
  }
  if options.prepare then
    options.prepare(host)
  end
  local unused = mock(host, options.mocks or {}, function(call)
    if call.forHandler then
      return driver.offerToHandler(sim, call)
    end
    return origin and call.kind == "task" and { returns = call.sample } or nil
  end)
  sim.runner = staging.open(config, host, { origin = origin })
  live(sim, options)
  local result = resultOf(sim, unused)
  if result.problems[1] and not options.allowProblems then
    error("the simulation has a problem:\n  " .. table.concat(result.problems, "\n  "), 2)
  end
  return result
end
