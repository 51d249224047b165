-- postgres: a database of the session's own on a server that is already running.
local plugrun = require("plugrun")
local s = plugrun.schema

-- The server goes on with a statement whose client was killed. The lock makes a later run wait for
-- it, so that a teardown cannot miss a database that is still being made.
local LOCK = "SELECT pg_advisory_lock(hashtext(:'name'));\n"

local CREATE = [[
SELECT format('CREATE DATABASE %I', :'name')
    || CASE :'template' WHEN '' THEN '' ELSE format(' TEMPLATE %I', :'template') END
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
]]

local DROP = 'DROP DATABASE IF EXISTS :"name" WITH (FORCE);\n'

---@param ctx plugrun.Ctx
---@return string
local function databaseName(ctx)
  return ctx.resourceName({ separator = "_" })
end

---@param ctx plugrun.Ctx
---@param script string
local function psql(ctx, script)
  local ok, result = pcall(ctx.host.process.run, {
    "psql",
    "--no-psqlrc",
    "--no-password",
    "--set=ON_ERROR_STOP=1",
    "--set=name=" .. databaseName(ctx),
    "--set=template=" .. (ctx.inputs.template or ""),
    "--dbname=" .. ctx.inputs.url,
  }, {
    cwd = "/",
    input = script,
    env = {
      PGPASSWORD = ctx.inputs.password,
      PGCONNECT_TIMEOUT = ctx.host.env.get("PGCONNECT_TIMEOUT") or 10,
    },
  })
  if not ok and result.code == "ENOENT" then
    plugrun.fail("ENOENT", "psql is not installed; on Debian and Ubuntu it is in postgresql-client")
  elseif not ok then
    error(result)
  elseif result.code ~= 0 then
    plugrun.fail("POSTGRES_FAILED", result.stderr:match("^%s*(.-)%s*$"))
  end
end

---@param ctx plugrun.Ctx
---@param password string? to put into it
---@return string
local function databaseUrl(ctx, password)
  local scheme, server, query = ctx.inputs.url:match("^(postgres%a*://)([^/?]*)[^?]*(.*)$")
  if not scheme then
    plugrun.fail("BAD_INPUT", "`url` must look like postgres://USER@HOST:PORT/DATABASE")
  end
  if password then
    local user, host = server:match("^(.*)@(.*)$")
    server = ("%s:%s@%s"):format(user or "", password, host or server)
  end
  return scheme .. server .. "/" .. databaseName(ctx) .. query:gsub("([?&])dbname=[^&]*&?", "%1")
end

---@param ctx plugrun.Ctx
local function pointAgentAtIt(ctx)
  local password = ctx.inputs.password or nil
  if password then
    ctx.agent.env.PGPASSWORD = password
  end
  ctx.agent.env.DATABASE_URL =
    databaseUrl(ctx, password and ctx.secret(ctx.host.http.escape(password)))
end

return plugrun.definePlug({
  name = "postgres",
  description = "A PostgreSQL database of the session's own.",
  inputs = s.object({
    url = s.string({
      url = true,
      description = "Of the server, for a user who may create databases.",
    }),
    password = s.secret({ optional = true, description = "That user's." }),
    template = s.string({ optional = true, description = "A database to copy." }),
  }),
  outputs = s.object({
    url = s.string({ description = "Of the new database, without the password." }),
    database = s.string({ description = "Its name." }),
  }),

  onSession = function(ctx, next)
    local url = databaseUrl(ctx)
    -- A server that was never reached has nothing to drop, and must not hold up the teardown.
    if not ctx.state.get("reached") then
      psql(ctx, "")
      ctx.state.set("reached", true)
    end
    psql(ctx, LOCK .. CREATE)
    ctx.setOutput("database", databaseName(ctx))
    ctx.setOutput("url", url)
    pointAgentAtIt(ctx)
    next()
  end,

  onRecall = function(ctx)
    if ctx.state.get("reached") then
      pointAgentAtIt(ctx)
    end
  end,

  onTeardown = function(ctx, next)
    next()
    if ctx.state.get("reached") then
      psql(ctx, LOCK .. DROP)
    end
  end,
})
