-- A config with plugs and stub agents in it, made into a plain one and put on a stage.
local native = require("plugrun.testing.stage")
local plugrun = require("plugrun")

local staging = {}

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
  if type(chain.agent) == "function" then
    plugrun.fail("MISUSE", "`agent` is a function; call it, as in stubs.completes()")
  elseif chain.agent and chain.agent.install then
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

---@param given any
---@param what string
---@param names string[]
function staging.checkKeys(given, what, names)
  if type(given) ~= "table" then
    plugrun.fail("MISUSE", ("%s must be a table, not a %s"):format(what, type(given)))
  end
  for key in pairs(given) do
    local isKnown = false
    for _, name in ipairs(names) do
      isKnown = isKnown or name == key
    end
    if not isKnown then
      plugrun.fail(
        "MISUSE",
        ('%s: unknown key "%s"; the choices are: %s'):format(what, key, table.concat(names, ", "))
      )
    end
  end
end

---A JSON null is true in Lua, which is a trap in a test.
---@param view table
---@return table
function staging.withoutNulls(view)
  for _, part in ipairs({ view, table.unpack(view.runs) }) do
    for key, value in pairs(part) do
      if type(value) == "userdata" then
        part[key] = nil
      end
    end
  end
  return view
end

---@param config table
---@param host plugrun.TestHost
---@param options { store?: string, probe?: function, origin?: lightuserdata }
---@return table runner as lua_runner.c makes it
function staging.open(config, host, options)
  local hand, plugs = { host = host, peers = native.peers(host), probe = options.probe }, {}
  local runner
  function hand.step()
    return runner.step()
  end
  local plain = plainChain(config, "root", hand, plugs)
  plain.children = config.children and {}
  for name, chain in pairs(config.children or {}) do
    plain.children[name] = plainChain(chain, "child " .. name, hand, plugs)
  end
  runner = native.runner(host, plain, plugs, options.store, options.origin)
  return runner
end

return staging
