-- testing.createRunner: the test is the operator of whole sessions.
local native = require("plugrun.testing.stage")
local plugrun = require("plugrun")
local staging = require("plugrun.testing.staging")

local ACTIONS = { "steer", "message", "interrupt", "release", "approve", "deny" }

---@param view table?
---@param id string
---@param runner table
---@return table
local function orExplain(view, id, runner)
  if not view then
    local now = runner.show(id)
    local cause = now.asking and "it waits for `approve` or `deny`"
      or now.waiting and ('%s waits for the %s "%s"'):format(
        now.waiting.plug,
        now.waiting.kind,
        now.waiting.name
      )
      or now.held and "it is on hold until `release`"
      or "its agent or a child waits for the test"
    plugrun.fail("STUCK", ("session %s will never pause: %s"):format(id, cause))
  end
  return staging.withoutNulls(view --[[@as table]])
end

---@param config table
---@param options? plugrun.RunnerOptions
---@return plugrun.Runner
return function(config, options)
  options = options or {}
  staging.checkKeys(options, "the options", { "host", "store", "probe" })
  local host = options.host or native.memoryHost()
  local runner = staging.open(config, host, options --[[@as table]])

  local public = {}
  for _, name in ipairs({ "start", "resume", "stop", "kill", "signal", "events" }) do
    public[name] = runner[name]
  end
  for _, name in ipairs(ACTIONS) do
    public[name] = function(id, argument)
      return runner.act(id, name, argument)
    end
  end
  public.host = host
  function public.show(id)
    return staging.withoutNulls(runner.show(id))
  end
  function public.wait(id)
    return orExplain(runner.wait(id), id, runner)
  end
  function public.teardown(id, settings)
    runner.stop(id)
    runner.teardown(id, settings)
    return public.wait(id)
  end
  return public
end
