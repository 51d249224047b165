local plugrun = require("plugrun")
local s = plugrun.schema

---@param ctx plugrun.Ctx
---@return string
local function folder(ctx)
  return ctx.inputs.root .. "/" .. ctx.session.id
end

return plugrun.definePlug({
  name = "template",
  description = "A folder for each session.",
  inputs = s.object({ root = s.path() }),
  outputs = s.object({ path = s.path() }),

  -- Runs on the start and on each resume, and may have been killed half-way last time.
  onSession = function(ctx, next)
    ctx.host.fs.mkdir(folder(ctx), { recursive = true })
    ctx.agent.cwd = folder(ctx)
    ctx.setOutput("path", folder(ctx))
    next()
  end,

  -- May run twice, or after an onSession that made nothing.
  onTeardown = function(ctx, next)
    next()
    ctx.host.fs.rm(folder(ctx), { recursive = true, force = true })
  end,
})
