-- Comparing a simulated session with what a spec expects, and saying why it differs.
local plugrun = require("plugrun")
local staging = require("plugrun.testing.staging")

---@param value any
---@return string
local function shown(value)
  return value == nil and "nothing" or plugrun.json.encode(value)
end

---An object may have more keys than are expected; a list has to be as long.
---@param differences string[]
---@param path string
---@param expected any
---@param actual any
local function compare(differences, path, expected, actual)
  if type(expected) == "table" and type(actual) == "table" and #expected == #actual then
    for key, value in pairs(expected) do
      compare(differences, path .. "." .. key, value, actual[key])
    end
  elseif expected ~= actual then
    table.insert(
      differences,
      ("%s: expected %s, but it is %s"):format(path, shown(expected), shown(actual))
    )
  end
end

---@param steps table<string, plugrun.SimulatedStep>
---@param name string with or without its plug's id
---@return plugrun.SimulatedStep? step
---@return string? otherwise
local function findStep(steps, name)
  local found, all = {}, {}
  for path in pairs(steps) do
    all[#all + 1] = path
    found[#found + 1] = (path == name or path:match("/(.*)") == name) and path or nil
  end
  table.sort(all)
  table.sort(found)
  if #found == 1 then
    return steps[found[1]]
  end
  return nil,
    found[1] and "say which you mean: " .. table.concat(found, " or ")
      or "it never ran; those that did are: "
        .. (all[1] and table.concat(all, ", ", 1, math.min(#all, 20)) or "none")
end

---@param differences string[]
---@param session plugrun.SimulatedSession
---@param name string
---@param expected table|false
local function compareStep(differences, session, name, expected)
  local step, otherwise = findStep(session.steps, name)
  local path = ('steps["%s"]'):format(name)
  if not expected then
    differences[#differences + 1] = step
      and ("%s: expected it not to run, but it is %s"):format(path, step.status)
    return
  end
  staging.checkKeys(expected, path, { "status", "output", "attempts", "error", "undone", "calls" })
  if step then
    compare(differences, path, expected, step)
  else
    table.insert(differences, ("%s: %s"):format(path, otherwise))
  end
end

---@param session plugrun.SimulatedSession
---@return string[]
local function reasons(session)
  local found = {}
  for _, event in ipairs(session.history) do
    if event.type == "step.failed" then
      table.insert(found, ("step %s failed: %s"):format(event.step, event.error.message))
    elseif event.type == "wait.finished" and event.timedOut then
      table.insert(found, ('the wait for "%s" timed out'):format(event.name))
    elseif event.type == "run.finished" and event.error then
      table.insert(found, ("its %s failed: %s"):format(event.kind, event.error.message))
    end
  end
  return table.move(found, math.max(1, #found - 4), #found, 1, {})
end

---A failure that the spec does not name is always a difference.
---@param session plugrun.SimulatedSession
---@param expected plugrun.Expectation
return function(session, expected)
  staging.checkKeys(expected, "the expectation", { "status", "outputs", "error", "runs", "steps" })
  local differences = {}
  local actual =
    { status = session.status, outputs = session.state.outputs, runs = #session.state.runs }
  for _, key in ipairs({ "status", "outputs", "runs" }) do
    if expected[key] ~= nil then
      compare(differences, key, expected[key], actual[key])
    end
  end
  compare(differences, "error", expected.error, session.error and session.error.code)
  for name, step in pairs(expected.steps or {}) do
    compareStep(differences, session, name, step)
  end
  if differences[1] then
    table.sort(differences)
    local why = table.concat(reasons(session), "\n  ")
    error(
      ("session %s is not as expected:\n  %s%s"):format(
        session.id,
        table.concat(differences, "\n  "),
        why ~= "" and "\nwhat went wrong in it:\n  " .. why or ""
      ),
      3
    )
  end
end
