local plugrun = require("plugrun")
local s = plugrun.schema

---@param ctx plugrun.Ctx
---@param ... string
---@return string? id
local function cloud(ctx, ...)
  return ctx.exec({ ctx.inputs.cli, ... }).stdout:match("%S+")
end

---@param ctx plugrun.Ctx
---@return string? id
local function find(ctx)
  return ctx.state.get("id") or cloud(ctx, "find", ctx.resourceName())
end

return plugrun.definePlug({
  name = "example/machine",
  inputs = s.object({ cli = s.path() }),
  outputs = s.object({ id = s.string() }),
  onSession = function(ctx, next)
    local id = find(ctx) or cloud(ctx, "create", ctx.resourceName())
    ctx.state.set("id", id)
    ctx.setOutput("id", id)
    next()
  end,
  onTeardown = function(ctx, next)
    next()
    local id = find(ctx)
    if id then
      cloud(ctx, "destroy", id)
    end
  end,
})
