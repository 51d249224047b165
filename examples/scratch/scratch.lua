local plugrun = require("plugrun")
local s = plugrun.schema

---@param ctx plugrun.Ctx
---@return string
local function folder(ctx)
  return ctx.inputs.root .. "/" .. ctx.session.id
end

return plugrun.definePlug({
  name = "example/scratch",
  inputs = s.object({ root = s.path() }),
  onSession = function(ctx, next)
    ctx.host.fs.mkdir(folder(ctx), { recursive = true })
    ctx.agent.cwd = folder(ctx)
    ctx.setOutput("path", folder(ctx))
    next()
  end,
  onTeardown = function(ctx, next)
    next()
    ctx.host.fs.rm(folder(ctx), { recursive = true, force = true })
  end,
})
