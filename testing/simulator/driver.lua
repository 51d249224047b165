-- The operator of a simulation: it sends the signals, and does for a session what `gc` would.
local driver = {}

local MOST_ROUNDS = 100000
local LONGEST = 3652 * 24 * 3600 * 1000 -- ten years
local IN_STEP = '%s in %s is in the step "%s", which never ends and has no timeout'
local ROOT = 1 -- among the sessions, which come oldest first

---@class testing.Simulation
---@field host plugrun.TestHost
---@field runner table
---@field id string
---@field began integer
---@field signals { name: string, payload: any, due: integer }[] not yet sent
---@field handlers table<string, string> the session that handles each signal
---@field problems string[]
---@field rounds? integer
---@field crashes integer that are still to be recovered from, at most

---@param sim testing.Simulation
---@param crashAt integer[]?
---@param rounds integer?
function driver.begin(sim, crashAt, rounds)
  sim.rounds = math.max(1, math.min(rounds or MOST_ROUNDS, MOST_ROUNDS))
  sim.runner.limit(sim.rounds, crashAt)
  sim.crashes = #(crashAt or {})
end

---A handler takes its signal with no pause of the runner's, so that the agent is still at work.
---@param sim testing.Simulation
---@param call table
---@return table?
function driver.offerToHandler(sim, call)
  local signal = sim.signals[1]
  sim.handlers[call.name] = call.session
  if signal and signal.name == call.name and signal.due <= sim.host.clock.now() then
    return { returns = table.remove(sim.signals, 1).payload }
  end
end

---@param sim testing.Simulation
---@param session table
---@param name string
---@return boolean
local function wants(sim, session, name)
  local waiting = session.waiting
  return waiting and waiting.kind == "signal" and waiting.name:match("[^/]*$") == name
    or sim.handlers[name] == session.id and session.status == "running"
end

---@param sim testing.Simulation
---@param sessions table[]
---@return boolean acted
---@return integer due when it next has something to do
local function attend(sim, sessions)
  local now, due, signal = sim.host.clock.now(), sim.began + LONGEST, sim.signals[1]
  for _, session in ipairs(sessions) do
    if signal and wants(sim, session, signal.name) then
      if signal.due <= now then
        table.remove(sim.signals, 1)
        sim.runner.signal(session.id, signal.name, signal.payload)
        return true, now
      end
      due = math.min(due, signal.due)
    end
    if session.due and session.due <= now then
      sim.runner.resume(session.id)
      return true, now
    end
    due = math.min(due, session.due or due)
  end
  return false, due
end

---@param sim testing.Simulation
---@param session table
---@return string?
local function explain(sim, session)
  local waiting, signal = session.waiting, sim.signals[1]
  local who = waiting
    and ('%s in %s waits for the %s "%s"'):format(
      waiting.plug,
      session.id,
      waiting.kind,
      waiting.name
    )
  if waiting and waiting["until"] then
    return ("%s until %s, which is past ten simulated years"):format(who, waiting["until"])
  elseif waiting and waiting.kind == "task" then
    return who .. ", which never answers and has no timeout"
  elseif waiting then
    return who
      .. ", which has no timeout and is not sent"
      .. (signal and (': "%s" is next in line'):format(signal.name) or "")
  elseif not session.hasRunner then
    return nil
  end
  local view, history = sim.runner.show(session.id), sim.runner.events(session.id)
  local last = history[#history]
  return view.asking and session.id .. " waits for an operator to approve a tool"
    or last.type == "step.started" and IN_STEP:format(last.plug, session.id, last.step)
    or ("%s goes no further after %s"):format(session.id, last.type)
end

---@param sim testing.Simulation
---@param sessions table[]
local function giveUp(sim, sessions)
  local causes = {}
  for _, session in ipairs(sessions) do
    causes[#causes + 1] = explain(sim, session)
  end
  table.insert(sim.problems, "it is stuck: " .. table.concat(causes, "; "))
end

---@param sim testing.Simulation
local function reportEndless(sim)
  local history, last = sim.runner.events(sim.id), {}
  for at = math.max(1, #history - 3), #history do
    local event = history[at]
    last[#last + 1] = table.concat({ event.type, event.step or event.name or event.plug }, " ")
  end
  table.insert(
    sim.problems,
    ("it is not over after %d rounds; the last events are: %s"):format(
      sim.rounds,
      table.concat(last, ", ")
    )
  )
end

---Lets the root go on until it has no runner and waits for nothing.
---@param sim testing.Simulation
---@return string? status nil if that never comes
function driver.drive(sim)
  local runner = sim.runner
  while true do
    local sessions = runner.sessions()
    local root = sessions[ROOT]
    if runner.progress() > sim.rounds then
      return reportEndless(sim)
    elseif root.status == "crashed" and sim.crashes > 0 then
      sim.crashes = sim.crashes - 1
      runner.resume(sim.id)
    elseif not root.hasRunner and not root.waiting then
      return root.status
    else
      local acted, due = attend(sim, sessions)
      if not acted and sim.host.clock.now() >= sim.began + LONGEST then
        return giveUp(sim, sessions)
      elseif not acted then
        runner.step(due)
      end
    end
  end
end

---A teardown that was killed is repeated, and one that failed gets one more try.
---@param sim testing.Simulation
---@return string? status
function driver.tearDown(sim)
  local status
  for _ = 0, sim.crashes + 1 do
    sim.runner.teardown(sim.id)
    status = driver.drive(sim)
    if status ~= "ending" then
      break
    end
  end
  return status
end

return driver
