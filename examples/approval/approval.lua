local plugrun = require("plugrun")
local s = plugrun.schema

return plugrun.definePlug({
  name = "example/approval",
  inputs = s.object({ cli = s.path() }),
  outputs = s.object({ machine = s.string() }),
  onSession = function(ctx, next)
    local cli = ctx.inputs.cli
    local machine = ctx.step("provision", function(key)
      return ctx.exec({ cli, "find", key }).stdout:match("%S+")
        or ctx.exec({ cli, "create", key }).stdout:match("%S+")
    end)
    ctx.setOutput("machine", machine)
    local answer = ctx.awaitSignal("approval", { timeout = "3d", park = true })
    if not (answer and answer.approved) then
      return ctx.pause({ reason = "closed", mayResume = false })
    end
    next()
  end,
  onTeardown = function(ctx, next)
    next()
    ctx.undo("provision", function(key, machine)
      machine = machine or ctx.exec({ ctx.inputs.cli, "find", key }).stdout:match("%S+")
      if machine then
        ctx.exec({ ctx.inputs.cli, "destroy", machine })
      end
    end)
  end,
})
