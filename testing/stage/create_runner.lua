-- testing.createRunner: a config with plugs and stub agents in it, made into a plain one.
local native = require("plugrun.testing.stage")
local plugrun = require("plugrun")

local ACTIONS = { "steer", "message", "interrupt", "release", "approve", "deny" }
local OPTIONS = { host = true, store = true, probe = true }

---@param given table
---@return table
local function copyOf(given)
  local copy = {}
  for key, value in pairs(given) do
    copy[key] = value
  end
  return copy
end

---@param chain table
---@param name string which a second runner gives it too
---@param hand testing.Stagehand
---@param plugs table<string, plugrun.Plug>
---@return table
local function plainChain(chain, name, hand, plugs)
  chain = copyOf(chain)
  chain.plugs = chain.plugs and copyOf(chain.plugs)
  for position, link in ipairs(chain.plugs or {}) do
    if type(link.use) == "table" then
      local plug, plain = link.use, copyOf(link)
      plain.use = ("%s/%d/%s"):format(name, position, plug.name)
      plugs[plain.use], chain.plugs[position] = plug, plain
    end
  end
  if chain.agent and chain.agent.install then
    local command = { "/usr/bin/stub-agent", name }
    hand.host.fs.mkdir("/usr/bin", { recursive = true })
    hand.host.fs.writeFile(command[1], "")
    chain.agent.install(hand, command)
    chain.agent = copyOf(chain.agent.settings)
    chain.agent.protocol, chain.agent.command = "native", command
  elseif chain.agent and chain.agent.probe == nil then
    chain.agent = copyOf(chain.agent)
    chain.agent.probe = false -- a scripted command is in no folder of the PATH
  end
  return chain
end

---@param view table?
---@param id string
---@param runner table
---@return table
local function orExplain(view, id, runner)
  if not view then
    local now = runner.show(id)
    local cause = now.asking and "it waits for `approve` or `deny`"
      or now.held and "it is on hold until `release`"
      or "its agent or a child waits for the test"
    plugrun.fail("STUCK", ("session %s will never pause: %s"):format(id, cause))
  end
  return view --[[@as table]]
end

---@param config table
---@param options? plugrun.RunnerOptions
---@return plugrun.Runner
return function(config, options)
  options = options or {}
  for name in pairs(options) do
    assert(OPTIONS[name], ('unknown key "%s"; the choices are: host, store, probe'):format(name))
  end
  local host, plugs = options.host or native.memoryHost(), {}
  local hand = { host = host, peers = native.peers(host), probe = options.probe }
  local runner
  function hand.step()
    return runner.step()
  end
  local plain = plainChain(config, "root", hand, plugs)
  plain.children = config.children and {}
  for name, chain in pairs(config.children or {}) do
    plain.children[name] = plainChain(chain, "child " .. name, hand, plugs)
  end
  runner = native.runner(host, plain, plugs, options.store)

  local public = {}
  for _, name in ipairs({ "start", "resume", "stop", "kill", "show", "events" }) do
    public[name] = runner[name]
  end
  for _, name in ipairs(ACTIONS) do
    public[name] = function(id, argument)
      return runner.act(id, name, argument)
    end
  end
  public.host = host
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
