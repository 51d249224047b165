-- env: variables for the agent and inner plugs, from the config, .env files and secrets.
local parse = require("env.dotenv")
local plugrun = require("plugrun")
local s = plugrun.schema

local TELLING_WORDS = { "KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "PRIVATE" }

---A file holds secrets beside values such as "3000", which would be masked all over the logs.
---@param name string
---@param value string
---@return boolean
local function mayBeSecret(name, value)
  if #value < 6 then
    return false
  end
  for _, word in ipairs(TELLING_WORDS) do
    if name:upper():find(word, 1, true) then
      return true
    end
  end
  return value:find("://[^/]*:.*@") ~= nil or #value >= 16 and not value:find("[%s/]")
end

---@param ctx plugrun.Ctx
---@param file string
local function lendFile(ctx, file)
  for _, variable in ipairs(parse(ctx.host.fs.readFile(file), file)) do
    if mayBeSecret(variable.name, variable.value) then
      ctx.keepOutOfLogs(variable.value)
    end
    ctx.agent.lendEnv(variable.name, variable.value)
  end
end

---@param ctx plugrun.Ctx
---@param readFile fun(ctx: plugrun.Ctx, file: string)
local function apply(ctx, readFile)
  for _, file in ipairs(ctx.inputs.files) do
    readFile(ctx, file)
  end
  for _, file in ipairs(ctx.inputs.optionalFiles) do
    if ctx.host.fs.exists(file) then
      readFile(ctx, file)
    end
  end
  for name, value in pairs(ctx.inputs.vars) do
    ctx.agent.env[name] = type(value) == "string" and value or plugrun.json.encode(value)
  end
  for name, value in pairs(ctx.inputs.secrets) do
    if value then
      ctx.agent.env[name] = value
    end
  end
end

return plugrun.definePlug({
  name = "env",
  description = "Variables, from the config, .env files and secrets.",
  inputs = s.object({
    files = s.array(s.path(), { default = {}, description = ".env files, read on each run." }),
    optionalFiles = s.array(
      s.path(),
      { default = {}, description = "More, which may be missing." }
    ),
    vars = s.map(s.any(), { default = {}, description = "These override the files." }),
    secrets = s.map(s.secret(), { default = {}, description = "These override both." }),
  }),

  onSession = function(ctx, next)
    apply(ctx, lendFile)
    next()
  end,

  -- It may give the agent its login, or say where that or the agent itself is.
  onProbe = function(ctx)
    local inputs = ctx.inputs
    local givesLogin = #inputs.files + #inputs.optionalFiles > 0 or next(inputs.secrets) ~= nil
    for name in pairs(inputs.vars) do
      givesLogin = givesLogin or not name:find("PORT$") -- any other may be a login
    end
    return inputs.vars.PATH and "ready" or givesLogin and "loggedIn" or nil
  end,

  -- A file that has gone must not keep a session from ending.
  onRecall = function(ctx)
    apply(ctx, function(_, file)
      local ok, failure = pcall(lendFile, ctx, file)
      if not ok then
        ctx.log.warn(failure)
      end
    end)
  end,
})
