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
      local large = ("large "):rep(1400)
      assert(large == ctx.step("large", function()
        ctx.log.debug(large)
        return large
      end))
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
