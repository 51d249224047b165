-- service: a server beside the agent, which starts once the server is ready.
local plugrun = require("plugrun")
local s = plugrun.schema

local RESTARTS_BEFORE_GIVING_UP, SHOWN_LINES = 3, 10

---@param process plugrun.Process
---@return string
local function lastLines(process)
  local lines = {}
  for line in process.output():sub(-4000):gmatch("[^\r\n]+") do
    lines[#lines + 1] = line
  end
  local shown = table.concat(lines, "\n", math.max(1, #lines - SHOWN_LINES + 1))
  return shown == "" and ", and wrote nothing" or "; its last lines:\n" .. shown
end

---@param process plugrun.Process
---@return string
local function howItEnded(process)
  local result = process.wait()
  return result.code and "exited with status " .. result.code
    or "was killed by signal " .. result.signal
end

---@param ctx plugrun.Ctx
---@param url string
---@return boolean
local function answers(ctx, url)
  local ok, response = pcall(ctx.host.http.request, "GET", url, { timeout = "2s" })
  local failure = not ok and response --[[@as plugrun.Error]]
  if failure and (failure.code == "BAD_INPUT" or failure.code == "ENOENT") then
    error(failure)
  end
  return ok and response.status < 400
end

---@param ctx plugrun.Ctx
---@param process plugrun.Process
---@param hasLogged boolean its line came in an earlier run
---@return string? waitingFor nil once it is ready
local function unmet(ctx, process, hasLogged)
  local ready = ctx.inputs.ready
  if ready.log and not hasLogged and not process.output():find(ready.log, 1, true) then
    return ('"%s" in its output'):format(ready.log)
  elseif ready.port and not ctx.host.net.canConnect(ready.port) then
    return "port " .. ready.port
  elseif ready.http and not answers(ctx, ready.http) then
    return ready.http
  end
end

---@param ctx plugrun.Ctx
---@param process plugrun.Process
---@param hasLogged boolean
local function awaitReady(ctx, process, hasLogged)
  local clock = ctx.host.clock
  local deadline = clock.now() + ctx.inputs.ready.timeout
  ctx.poll(function()
    local waitingFor, trouble = unmet(ctx, process, hasLogged), nil
    if not waitingFor then
      return true
    elseif not process.running() then
      trouble = howItEnded(process) .. " before it was ready"
    elseif process.restarts() >= RESTARTS_BEFORE_GIVING_UP then
      trouble = "keeps ending before it is ready"
    elseif clock.now() >= deadline then
      trouble = ("was not ready in %gs, waiting for %s"):format(
        ctx.inputs.ready.timeout / 1000,
        waitingFor
      )
    end
    if trouble then
      local variable = table.concat(ctx.inputs.command, "\0"):match("%f[^\0](%$[%w_]+)%f[\0]")
      local advice = variable
        and ("; no shell expands %s, so write it like {{ ports.web }}"):format(variable)
      local message = "it " .. trouble .. (advice or "") .. lastLines(process)
      process.stop()
      plugrun.fail("SERVICE_FAILED", message)
    end
  end, { interval = "10ms" })
end

---@param ctx plugrun.Ctx
---@return plugrun.Process
local function start(ctx)
  local inputs = ctx.inputs
  -- Or somebody else's server would pass for this one.
  if inputs.ready.port and ctx.host.net.canConnect(inputs.ready.port) then
    plugrun.fail("EADDRINUSE", ("something else is listening on port %d"):format(inputs.ready.port))
  elseif inputs.ready.http and answers(ctx, inputs.ready.http) then
    plugrun.fail("EADDRINUSE", "something else already answers at " .. inputs.ready.http)
  end
  local env = {}
  for name, value in pairs(inputs.env) do
    env[name] = type(value) == "string" and value or plugrun.json.encode(value)
  end
  return ctx.host.process.spawn(inputs.command, {
    asAgent = true,
    cwd = inputs.cwd,
    env = env,
    name = ctx.plugId,
    lifetime = inputs.lifetime,
    restart = inputs.restart,
  })
end

---@param ctx plugrun.Ctx
---@return plugrun.Process
local function findOrStart(ctx)
  local process = ctx.host.process.find(ctx.plugId)
  local wasReady = process ~= nil and ctx.state.get("ready") == true
  if not process then
    ctx.state.delete("ready")
    process = start(ctx)
  end
  awaitReady(ctx, process, wasReady)
  if not wasReady then
    ctx.state.set("ready", true)
  end
  return process
end

return plugrun.definePlug({
  name = "service",
  description = "A server that is ready before the agent starts.",
  inputs = s.object({
    command = s.array(
      s.string(),
      { min = 1, description = "Starts it, as the agent would start." }
    ),
    cwd = s.path({ optional = true, relativeToCwd = true, description = "Or else the agent's." }),
    env = s.map(s.any(), { default = {}, description = "Variables for it alone." }),
    ready = s.object({
      port = s.integer({
        optional = true,
        min = 1,
        max = 65535,
        description = "It accepts connections.",
      }),
      http = s.string({ optional = true, description = "This URL gives a status below 400." }),
      log = s.string({ optional = true, min = 1, description = "It has written this text." }),
      timeout = s.duration({ default = "1m" }),
    }, { default = {}, description = "All that is given must hold." }),
    restart = s.enum({ "never", "on-failure", "always" }, { default = "never" }),
    lifetime = s.enum(
      { "run", "session" },
      { default = "run", description = "Or until teardown." }
    ),
  }),

  onSession = function(ctx, next)
    local process
    if ctx.inputs.lifetime == "session" then
      process = findOrStart(ctx)
    else
      process = start(ctx)
      awaitReady(ctx, process, false)
    end
    next()
    if not process.running() and process.wait().code ~= 0 then
      ctx.log.warn("it " .. howItEnded(process) .. lastLines(process))
    end
  end,
})
