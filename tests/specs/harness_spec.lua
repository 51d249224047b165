local testing = require("plugrun.testing")
local plugrun = require("plugrun")
local s = plugrun.schema

-- A plug that does this on the way in.
local function doing(action, more)
  local definition = more or {}
  definition.name = definition.name or "subject"
  definition.onSession = function(ctx, next)
    action(ctx)
    next()
  end
  return plugrun.definePlug(definition)
end

local function ran(action, options)
  local harness = testing.createPlugHarness(doing(action), options)
  harness.session()
  return harness
end

describe("the memory host", function()
  local host
  before_each(function()
    host = testing.memoryHost({ env = { GIVEN = "yes" } })
  end)

  it("has a clock that starts in 2026 and jumps", function()
    assert.equal(1767225600000, host.clock.now())
    host.clock.sleep("3d")
    ran(function(ctx)
      ctx.host.clock.sleep("5m")
      assert.equal("2026-01-04 00:05", os.date("!%Y-%m-%d %H:%M"))
      assert.equal("yes", os.getenv("GIVEN"))
    end, { host = host })
  end)

  it("draws the same numbers from the same seed", function()
    local function drawn(seed)
      return testing.memoryHost({ seed = seed }).random.hex(8)
    end
    assert.equal(drawn(1), drawn(1))
    assert.not_equal(drawn(1), drawn(2))
  end)

  it("answers commands by the last script that matches, and records them", function()
    host.script({ "git" }, { code = 3, stderr = "no" })
    host.script({ "git", "*", "origin" }, "fetched")
    host.script({ "git", "init" }, function(call)
      host.fs.mkdir(call.cwd .. "/.git")
    end)
    ran(function(ctx)
      ctx.agent.env.CHOSEN = "here"
      assert.equal("fetched", ctx.exec({ "git", "fetch", "origin" }).stdout)
      assert.error_matches(function()
        ctx.exec({ "git", "push" })
      end, "status 3\nno")
      ctx.exec({ "git", "init" }, { input = "typed" })
    end, { host = host })
    local last = host.calls()[3]
    assert.same({ { "git", "init" }, "here", "typed" }, { last.argv, last.env.CHOSEN, last.input })
    assert.is_true(host.fs.exists("/project/.git"))
  end)

  it("fails the test for a command that is not scripted, even if the plug catches that", function()
    assert.error_matches(function()
      ran(function(ctx)
        pcall(ctx.exec, { "docker", "rm", "box" })
      end)
    end, 'add host.script({ "docker", "rm" }', 1, true)
  end)

  it("fails the test for a script that fails, even if the plug catches that", function()
    host.script({ "ls" }, function()
      assert.equal(1, 2)
    end)
    assert.error_matches(function()
      ran(function(ctx)
        pcall(ctx.exec, { "ls" })
      end, { host = host })
    end, "the script for ls")
  end)

  it("lets a script run commands, but not for ever", function()
    host.script({ "inner" }, "hi")
    for name, runs in pairs({ outer = "inner", itself = "itself" }) do
      host.script({ name }, function()
        return host.process.run({ runs }).stdout
      end)
    end
    assert.equal("hi", host.process.run({ "outer" }).stdout)
    assert.error_matches(function()
      host.process.run({ "itself" })
    end, "it runs itself")
  end)

  it("lets a command hang until the plug's timeout, or take its time", function()
    host.script({ "slow" }, { delay = "2m", stdout = "done" })
    host.script({ "stuck" }, { hang = true })
    assert.error_matches(function()
      ran(function(ctx)
        assert.equal("done", ctx.exec({ "slow" }).stdout)
        ctx.exec({ "stuck" })
      end, { host = host, timeout = "1h" })
    end, "timeout of 1h")
    assert.near(1767225600000 + 3600000, host.clock.now(), 5)
    assert.same({}, host.running())
  end)

  it("keeps a session's process until teardown", function()
    host.script({ "server" }, { hang = true, stdout = "listening" })
    local harness = ran(function(ctx)
      local server = ctx.host.process.spawn({ "server" }, { lifetime = "session", name = "web" })
      assert.equal("listening", server.output())
    end, { host = host })
    harness.session()
    assert.same({ 1, 1 }, { #host.calls(), #host.running() })
    harness.teardown()
    assert.same({}, host.running())
  end)

  it("keeps a plug out of a lock that the test holds", function()
    local function locks(ctx)
      ctx.host.lock.acquire("cache", { timeout = "1m" })
    end
    host.lock.acquire("cache")
    assert.error_matches(function()
      ran(locks, { host = host })
    end, "gave up waiting after 1m")
    host.lock.release("cache")
    ran(locks, { host = host })
    host.lock.acquire("cache", { timeout = 1 })
  end)

  it("injects faults into a plug's calls only", function()
    host.fail("fs.writeFile", { subject = "log", code = "ENOSPC", after = 1, times = 2 })
    host.fs.writeFile("log", "")
    local codes = {}
    ran(function(ctx)
      for i, name in ipairs({ "log", "other", "log", "log", "log" }) do
        local ok, failure = pcall(ctx.host.fs.writeFile, name, "x", { append = true })
        codes[i] = ok or failure.code
      end
    end, { host = host })
    assert.same({ true, true, "ENOSPC", "ENOSPC", true }, codes)
    assert.equal("xx", host.fs.readFile("log"))
    assert.error_matches(function()
      host.fail("fs.mkdr")
    end, 'did you mean "fs.mkdir"')
  end)

  it("lives as long as any part of it is in use", function()
    local fs = testing.memoryHost().fs
    collectgarbage()
    collectgarbage()
    assert.is_true(fs.exists("/project"))
    host.close()
    assert.error_matches(function()
      testing.createPlugHarness(doing(print), { host = host })
    end, "closed")
  end)
end)

describe("the harness", function()
  it("shows outputs, agent settings, state, logs and events", function()
    local harness = ran(function(ctx)
      ctx.setOutput("port", 80)
      ctx.agent.cwd, ctx.agent.env.A, ctx.agent.env.HOME = "/tmp", "1", nil
      ctx.agent.wrap({ "nice" })
      ctx.state.set("runs", ctx.state.get("runs") + 1)
      print("hello", ctx.secret("hunter2"))
    end, { state = { runs = 4 }, agent = { command = { "claude" } } })
    assert.same({ port = 80 }, harness.outputs)
    assert.same({
      cwd = "/tmp",
      env = { A = "1", HOME = false },
      wrappers = { "nice" },
      command = { "claude" },
    }, harness.agent)
    assert.same({ runs = 5 }, harness.state)
    assert.same({ { plug = "subject", level = "info", message = "hello ***" } }, harness.logs)
    local types = {}
    for i, event in ipairs(harness.events) do
      types[i] = event.type
    end
    assert.same({ "plug.entered", "state.set", "log", "plug.left" }, types)
  end)

  it("lets the test look from the centre, and fails it there", function()
    local harness = testing.createPlugHarness(doing(function(ctx)
      ctx.host.fs.writeFile("lease", "")
      ctx.setOutput("held", true)
      ctx.defer(function()
        ctx.host.fs.rm("lease")
      end)
    end))
    local seen
    harness.session({
      inside = function(open)
        seen = { open.host.fs.exists("lease"), open.outputs.held, type(io.open) }
      end,
    })
    assert.same({ true, true, "function" }, seen)
    assert.has_error(function()
      harness.session({
        inside = function()
          error({ mine = true })
        end,
      })
    end, { mine = true })
    assert.is_false(harness.host.fs.exists("lease"))
  end)

  it("hands the plug a pause, a failure or events from the inside", function()
    local heard = {}
    local harness = testing.createPlugHarness(plugrun.definePlug({
      name = "listener",
      onSession = function(ctx, next)
        ctx.on("agent.exited", function(event)
          heard[#heard + 1] = event.code
        end)
        local _, result = pcall(next)
        heard[#heard + 1] = result.reason or result.code
      end,
    }))
    local pause = harness.session({
      pause = { reason = "exited", mayResume = false },
      events = { { type = "agent.exited", code = 3 } },
    })
    assert.same({ reason = "exited", mayResume = false }, pause)
    assert.error_matches(function()
      harness.session({ fail = { code = "BOOM", message = "inside" } })
    end, "BOOM: inside")
    assert.same({ 3, "exited", "BOOM" }, heard)
    assert.equal("failed", harness.pause.reason)
  end)

  it("gives the inside's failure its kind", function()
    local harness = testing.createPlugHarness(doing(function() end))
    local fail = { code = "BOOM", kind = "infrastructure" }
    assert.equal("infrastructure", select(2, pcall(harness.session, { fail = fail })).kind)
  end)

  it("supplies outer plugs' outputs, to references as well", function()
    local plug = doing(function(ctx)
      ctx.setOutput("sum", ctx.inputs.port + ctx.outputs.ports.db)
    end, { inputs = s.object({ port = s.integer() }) })
    local options =
      { inputs = { port = "{{ ports.web }}" }, outputs = { ports = { web = 1, db = 2 } } }
    local harness = testing.createPlugHarness(plug, options)
    harness.session()
    assert.same({ sum = 3 }, harness.outputs)
  end)

  it("runs a chain of Lua and C plugs", function()
    local harness = testing.createPlugHarness({
      { plug = testing.loadPlug("dir"), id = "place", inputs = { root = "/data" } },
      doing(function(ctx)
        ctx.setOutput("seen", ctx.agent.cwd)
      end),
    })
    harness.session()
    assert.same(
      { place = { path = "/data/test" }, subject = { seen = "/data/test" } },
      harness.outputs
    )
  end)

  it("numbers runs, and keeps sessions apart", function()
    local host, seen = testing.memoryHost(), {}
    local plug = doing(function(ctx)
      seen[#seen + 1] = ("%s %d %s"):format(ctx.run.kind, ctx.run.number, ctx.state.get("k"))
      ctx.state.set("k", ctx.session.id)
    end)
    for _, id in ipairs({ "a", "b", "a" }) do
      testing.createPlugHarness(plug, { host = host, session = { id = id } }).session()
    end
    local last = testing.createPlugHarness(plug, { host = host, session = { id = "a" } })
    last.teardown()
    last.session()
    assert.same({ "start 1 nil", "start 1 nil", "resume 2 a", "start 1 nil" }, seen)
  end)

  it("tears down with no run before it, and again", function()
    local count = 0
    local harness = testing.createPlugHarness(
      plugrun.definePlug({
        name = "cleaner",
        inputs = s.object({ by = s.integer() }),
        onTeardown = function(ctx, next)
          next()
          count = count + ctx.inputs.by
        end,
      }),
      { inputs = { by = 2 } }
    )
    harness.teardown()
    harness.teardown()
    assert.equal(4, count)
  end)

  it("checks inputs and its own options", function()
    local plug = doing(print, { inputs = s.object({ root = s.path() }) })
    for cause, options in pairs({
      ['subject: inputs.rot: unknown key; did you mean "root"'] = { inputs = { rot = "x" } },
      ['did you mean "inputs"'] = { input = {} },
      ['did you mean "resume"'] = { run = { kind = "resum" } },
    }) do
      assert.error_matches(function()
        testing.createPlugHarness(plug, options)
      end, cause, 1, true)
    end
  end)

  it("denies a hook what a real run denies it, and ends its loops", function()
    for cause, action in pairs({
      ["ctx.host.fs.readFile"] = function()
        io.open("/etc/passwd")
      end,
      ["ctx.exec"] = function()
        os.execute("true")
      end,
      ["top of the file"] = function()
        require("string")
      end,
      ["loop for ever"] = function(ctx)
        repeat
        until ctx == nil
      end,
    }) do
      assert.error_matches(function()
        ran(action, { timeout = "1h" })
      end, cause, 1, true)
    end
    assert.is_function(io.open)
  end)

  it("works on the real host, which cleans up after itself", function()
    local host = testing.realHost()
    local harness = ran(function(ctx)
      ctx.exec({ "touch", "made" })
      local server = ctx.host.process.spawn(
        { "sleep", "1000" },
        { lifetime = "session", name = "s" }
      )
      ctx.setOutput("pid", server.pid)
    end, { host = host })
    local traces = { host.project .. "/made", "/proc/" .. harness.outputs.pid .. "/cmdline" }
    for _, path in ipairs(traces) do
      assert(io.open(path)):close()
    end
    host.close()
    for _, path in ipairs(traces) do
      assert.is_nil(io.open(path))
    end
    assert.error_matches(harness.session, "closed")
  end)
end)
