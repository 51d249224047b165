-- What `plugrun simulate` does, between its options and its printing.
local mock = require("plugrun.testing.mock")
local simulate = require("plugrun.testing.simulate")
local standIns = require("plugrun.testing.standIns")
local testing = require("plugrun.testing")

local array = require("plugrun").json.array

---@class testing.Rehearsal
---@field config table
---@field mocks table<string, plugrun.Mock>
---@field signals plugrun.SimulatedSignal[]
---@field seed integer
---@field resumes integer
---@field prompt? string
---@field crash boolean

---@param session plugrun.SimulatedSession
---@return table
local function plain(session)
  return {
    id = session.id,
    status = session.status,
    error = session.error,
    state = session.state,
    history = session.history,
    steps = session.steps,
  }
end

---@param asked testing.Rehearsal
---@param unused string[]
---@return string[]
local function strayNames(asked, unused)
  local count, stray = {}, {}
  for _, what in ipairs(unused) do
    local name = what:match('%["(.*)"%]$')
    count[name] = (count[name] or 0) + 1
    -- A mock is given both as a step's and as a task's.
    stray[#stray + 1] = count[name] == 2 and asked.mocks[name] and name or nil
  end
  return stray
end

---@param asked testing.Rehearsal
---@param origin lightuserdata
---@return table
local function simulation(asked, origin)
  local result = simulate(asked.config, {
    seed = asked.seed,
    resumes = asked.resumes,
    prompt = asked.prompt,
    signals = asked.signals,
    mocks = { steps = asked.mocks, tasks = asked.mocks },
    allowProblems = true,
    prepare = function(host)
      standIns.prepare(asked.config, host)
    end,
  }, origin)
  for _, name in ipairs(strayNames(asked, result.unusedMocks)) do
    table.insert(result.problems, ('no step or task "%s" was run'):format(name))
  end
  local children = {}
  for at, child in ipairs(result.children) do
    children[at] = plain(child)
    if child.error and not result.root.error then
      table.insert(result.problems, ("child %s failed: %s"):format(child.id, child.error.message))
    end
  end
  return {
    root = plain(result.root),
    children = array(children),
    problems = array(result.problems),
    unsentSignals = array(result.unsentSignals),
    time = result.time,
  }
end

---@param asked testing.Rehearsal
---@param plugs plugrun.Plug[]
---@return table
local function crashTest(asked, plugs)
  local chain, signals = {}, {}
  for at, link in ipairs(asked.config.plugs or {}) do
    chain[at] = { plug = plugs[at], id = link.id, inputs = link.with, timeout = link.timeout }
  end
  for _, signal in ipairs(asked.signals) do
    signals[signal.name] = signals[signal.name] or {}
    table.insert(signals[signal.name], { returns = signal.payload })
  end
  return testing.crashTest(chain, {
    seed = asked.seed,
    waiver = "its commands are made up",
    keeps = { "/project/.git" },
    prepare = function(host)
      standIns.prepare(asked.config, host)
      mock(host, { steps = asked.mocks, tasks = asked.mocks, signals = signals }, function(call)
        return call.kind == "task" and { returns = call.sample } or nil
      end)
    end,
  })
end

---@param asked testing.Rehearsal
---@param origin lightuserdata
---@param plugs plugrun.Plug[] of the root's chain
---@return table
return function(asked, origin, plugs)
  standIns.adapt(asked.config)
  return asked.crash and crashTest(asked, plugs) or simulation(asked, origin)
end
