-- The world of `plugrun simulate`, for a config that nobody has written mocks for.
local fakeGit = require("plugrun.testing.fakeGit")
local stubs = require("plugrun.testing.stubs")

local standIns = {}

local SILENT = { sh = true, bash = true, psql = true } -- whose output built-in plugs log or parse

---@param config table
---@return table[]
local function chainsOf(config)
  local chains = { config }
  for _, chain in pairs(config.children or {}) do
    chains[#chains + 1] = chain
  end
  return chains
end

---@param config table
---@param visit fun(link: table, inputs: table)
local function eachLink(config, visit)
  for _, chain in ipairs(chainsOf(config)) do
    for _, link in ipairs(chain.plugs or {}) do
      visit(link, link.with or {})
    end
  end
end

---@param value any
---@param host plugrun.TestHost
local function inventSecrets(value, host)
  if type(value) ~= "table" then
    return
  elseif type(value.env) == "string" then
    host.setEnv(value.env, "simulated-" .. value.env)
  elseif type(value.file) == "string" then
    standIns.touch(host, value.file, "simulated-secret")
  end
  for _, part in pairs(value) do
    inventSecrets(part, host)
  end
end

---@param host plugrun.TestHost
---@param path string
---@param contents string
function standIns.touch(host, path, contents)
  path = path:gsub("^~", "/home/user")
  if not path:find("{{", 1, true) then
    host.fs.mkdir(path:match("^(.+)/") or ".", { recursive = true })
    host.fs.writeFile(path, contents)
  end
end

---Agents that talk become stubs, and what only a real program could do is not asked for.
---@param config table
function standIns.adapt(config)
  for _, chain in ipairs(chainsOf(config)) do
    if chain.agent and chain.agent.protocol then
      chain.agent = stubs.completes("done", { delegate = chain.agent.delegate })
    end
  end
  eachLink(config, function(link, inputs)
    if link.use == "service" and inputs.ready and not inputs.ready.http then
      inputs.ready = nil
    end
  end)
end

---@param config table
---@return string lines that give each output of a shell plug's that the config refers to
local function shellOutputs(config)
  local isShell, lines = {}, {}
  eachLink(config, function(link)
    isShell[link.id or link.use] = link.use == "shell"
  end)
  local function search(value)
    for _, part in pairs(type(value) == "table" and value or {}) do
      search(part)
    end
    for id, name in (type(value) == "string" and value or ""):gmatch("{{%s*([%w_-]+)%.([%w_-]+)") do
      lines[#lines + 1] = isShell[id] and name .. "=simulated\n" or nil
    end
  end
  search(config)
  table.sort(lines)
  return table.concat(lines)
end

---@param config table
---@param host plugrun.TestHost
function standIns.prepare(config, host)
  local services, usesGit, outputs = {}, false, shellOutputs(config)
  eachLink(config, function(link, inputs)
    inventSecrets(inputs, host)
    usesGit = usesGit or link.use == "worktree"
    if link.use == "service" then
      local command = inputs.command
      table.insert(services, type(command) == "table" and table.concat(command, " ") or command)
    end
    for _, file in ipairs(link.use == "env" and inputs.files or {}) do
      standIns.touch(host, file, "")
    end
  end)
  local function isService(call)
    local line = table.concat(call.argv, " ")
    for _, command in ipairs(services) do
      if line:find(command:match("^(.-){{") or command, 1, true) then
        return true
      end
    end
  end
  local serving = {} -- a local URL answers once one more service runs than when it was first asked
  host.route("*", "", function(request)
    local isLocal = request.url:find("//127.0.0.1", 1, true)
      or request.url:find("//localhost", 1, true)
    local running = 0
    for _, call in ipairs(host.running()) do
      running = running + (isService(call) and 1 or 0)
    end
    serving[request.url] = serving[request.url] or running + 1
    return isLocal and services[1] and running < serving[request.url] and { refused = true }
      or { body = "{}" }
  end)
  host.script({ "*" }, function(call)
    if call.env.PLUGRUN_OUTPUT then
      host.fs.writeFile(call.env.PLUGRUN_OUTPUT, outputs)
    end
    return isService(call) and { hang = true }
      or SILENT[call.argv[1]:match("[^/]*$")] and ""
      or "simulated\n"
  end)
  if usesGit then
    fakeGit(host, { ["README.md"] = "" })
  end
end

return standIns
