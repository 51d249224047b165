local plugrun = require("plugrun")
local s = plugrun.schema

return plugrun.definePlug({
  name = "everything",
  inputs = s.object({
    parks = s.boolean({ default = false }),
    delegates = s.boolean({ default = false }),
  }),
  onSession = function(ctx, next)
    ctx.setOutput(
      "first",
      ctx.step("first", function()
        return ctx.run.number
      end)
    )
    ctx.state.set("runs", (ctx.state.get("runs") or 0) + 1)
    ctx.setOutput("runs", ctx.state.get("runs"))
    if ctx.inputs.parks then
      ctx.awaitSignal("go", { park = true })
      ctx.setOutput("kept", ctx.awaitSignal("other"))
    end
    if ctx.inputs.delegates and not ctx.session.parent then
      ctx.children.start("kid", {})
      ctx.children.wait("kid")
    end
    next()
  end,
})
