-- Faulty on purpose: it remembers its folder only in a variable.
local path

return require("plugrun").definePlug({
  name = "forgetful",
  onSession = function(ctx, next)
    path = path or "/tmp/" .. ctx.host.random.hex(4)
    ctx.host.fs.mkdir(path, { recursive = true })
    next()
  end,
  onTeardown = function(ctx, next)
    next()
    ctx.host.fs.rm(path or "/tmp/none", { force = true })
  end,
})
