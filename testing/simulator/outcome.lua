-- What a simulation leaves in the store, as a spec wants to read it.
local staging = require("plugrun.testing.staging")

local outcome = {}

---@param record table
---@return plugrun.SimulatedStep
local function stepOf(record)
  return {
    status = record.status == "running" and "uncertain" or record.status,
    output = record.result,
    attempts = record.attempts,
    error = record.error and record.error.code,
    undone = record.undone or false,
  }
end

---@param runner table
---@param id string
---@return table<string, plugrun.SimulatedStep>
local function stepsOf(runner, id)
  local steps, old = {}, {}
  for path, record in pairs(runner.records(id, "oldStep")) do
    old[("%s#%d"):format(path:match("^(.*)#"), record.generation)] = record
  end
  for path, record in pairs(runner.records(id, "step")) do
    local step = stepOf(record)
    step.calls = {}
    for generation = 1, record.generation do
      step.calls[generation] = stepOf(old[("%s#%d"):format(path, generation)] or record)
    end
    steps[path] = step
  end
  return steps
end

---@param view table
---@return plugrun.Error? error of its last run, or else of the last that was no teardown
local function errorOf(view)
  for at = #view.runs, 1, -1 do
    local run = view.runs[at]
    if run.kind ~= "teardown" or run.error and at == #view.runs then
      return run.error
    end
  end
end

-- Each part is read when it is first asked for, since most specs look at few.
local PARTS = {
  state = function(runner, session)
    return staging.withoutNulls(runner.show(session.id))
  end,
  history = function(runner, session)
    return runner.events(session.id)
  end,
  steps = function(runner, session)
    return stepsOf(runner, session.id)
  end,
  error = function(_, session)
    return errorOf(session.state)
  end,
}

---@param runner table
---@param glance table
---@return plugrun.SimulatedSession
function outcome.session(runner, glance)
  return setmetatable({ id = glance.id, status = glance.status }, {
    __index = function(session, part)
      session[part] = PARTS[part] and PARTS[part](runner, session)
      return rawget(session, part)
    end,
  })
end

---@param sim testing.Simulation
---@param root plugrun.SimulatedSession
function outcome.findProblems(sim, root)
  local function add(format, ...)
    table.insert(sim.problems, format:format(...))
  end
  if root.status == "ending" then
    add("its teardown fails: %s", root.error and root.error.message or "it was killed")
  end
  for _, call in ipairs(root.status == "ended" and sim.host.running() or {}) do
    add("`%s` still runs after the teardown", table.concat(call.argv, " "))
  end
  if sim.signals[1] then
    add(
      'the signal "%s" was never sent, since nothing waited for it once it was due%s',
      sim.signals[1].name,
      sim.signals[2] and ("; nor were the %d behind it"):format(#sim.signals - 1) or ""
    )
  end
end

return outcome
