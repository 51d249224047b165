-- Times each call on `ctx`, as calls.c does, and writes a line of name and microseconds for each.
local plugrun = require("plugrun")

local function callsOf(ctx, text)
  local host, fs, url = ctx.host, ctx.host.fs, ctx.host.env.get("URL")
  local port = tonumber(url:match("%d+$"))
  return {
    {
      "children.start, wait, cancel",
      function(n)
        ctx.children.start("c" .. n, { chain = "bare" })
        ctx.children.wait("c" .. n)
        ctx.children.cancel("c" .. n)
      end,
    },
    {
      "exec",
      function()
        ctx.exec({ "true" })
      end,
    },
    {
      "process.run, in and out",
      function()
        host.process.run({ "cat" }, { input = text })
      end,
    },
    {
      "process.spawn, stop",
      function()
        host.process.spawn({ "sleep", "9" }).stop()
      end,
    },
    {
      "fs.mkdir, fs.rm",
      function()
        fs.mkdir("made")
        fs.rm("made", { recursive = true })
      end,
    },
    {
      "fs.stat, fs.exists",
      function()
        fs.stat("tree")
        fs.exists("tree")
      end,
    },
    {
      "fs.writeFile",
      function()
        fs.writeFile("file", text)
      end,
    },
    {
      "fs.readFile",
      function()
        fs.readFile("file")
      end,
    },
    {
      "fs.readdir",
      function()
        fs.readdir("tree")
      end,
    },
    {
      "fs.rename twice",
      function()
        fs.rename("file", "other")
        fs.rename("other", "file")
      end,
    },
    {
      "fs.copy, fs.rm of a tree",
      function()
        fs.copy("tree", "copy")
        fs.rm("copy", { recursive = true })
      end,
    },
    {
      "fs.symlink, fs.readlink, fs.rm",
      function()
        fs.symlink("file", "link")
        fs.readlink("link")
        fs.rm("link")
      end,
    },
    {
      "fs.chmod, fs.sync",
      function()
        fs.chmod("file", "644")
        fs.sync("file")
      end,
    },
    {
      "process.find",
      function()
        host.process.find("none")
      end,
    },
    {
      "http.request, in and out",
      function()
        host.http.request("POST", url, { body = text })
      end,
    },
    {
      "clock, env, random",
      function()
        host.clock.now()
        host.env.get("URL")
        host.random.bytes(16)
      end,
    },
    {
      "lock.acquire, lock.release",
      function()
        host.lock.acquire("l")
        host.lock.release("l")
      end,
    },
    {
      "state.set",
      function()
        ctx.state.set("k", text)
      end,
    },
    {
      "state.get",
      function()
        ctx.state.get("k")
      end,
    },
    {
      "step",
      function(n)
        ctx.step("s" .. n, function()
          return text
        end)
      end,
    },
    {
      "sleep",
      function(n)
        ctx.sleep("w" .. n, "0s")
      end,
    },
    {
      "setOutput",
      function(n)
        ctx.setOutput("o", n)
      end,
    },
    {
      "log",
      function()
        ctx.log.debug("a line")
      end,
    },
    {
      "reserve",
      function(n)
        ctx.reserve("r" .. n)
      end,
    },
    {
      "resourceName, privateDir, sharedDir",
      function()
        ctx.resourceName()
        ctx.privateDir()
        ctx.sharedDir()
      end,
    },
    {
      "offLimits",
      function()
        ctx.offLimits()
      end,
    },
    {
      "holdsSecret",
      function()
        ctx.holdsSecret(text)
      end,
    },
    {
      "usage, report.get",
      function()
        ctx.usage()
        ctx.report.get()
      end,
    },
    -- This one is last, since it floods the server.
    {
      "net.isFree, net.canConnect",
      function()
        host.net.isFree(port)
        host.net.canConnect(port, "127.0.0.1")
      end,
    },
  }
end

return plugrun.definePlug({
  name = "calls",
  onSession = function(ctx, next)
    local now = ctx.host.clock.now
    ctx.secret("sk-live-4f9a2c7e1b8d")
    for _, call in ipairs(callsOf(ctx, ctx.host.fs.readFile("text"))) do
      local began, count = now(), 0
      while now() < began + 200 do
        count = count + 1
        call[2](count)
      end
      local line = ("%s\t%f\n"):format(call[1], (now() - began) * 1000 / count)
      ctx.host.fs.writeFile("times", line, { append = true })
    end
    next()
  end,
})
