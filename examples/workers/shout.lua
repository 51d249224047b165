local plugrun = require("plugrun")
local s = plugrun.schema

return plugrun.definePlug({
  name = "example/shout",
  outputs = s.object({ text = s.string() }),
  onSession = function(ctx, next)
    ctx.setOutput("text", ctx.task("shout", { text = ctx.session.id }, { output = s.string() }))
    next()
  end,
})
