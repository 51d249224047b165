-- Each kind of fault must be caught, and the same plug without it must pass.
local testing = require("plugrun.testing")
local plugrun = require("plugrun")
local s = plugrun.schema

local EVERYTHING = { recursive = true, force = true }
local machines

local function provider(host)
  machines = {}
  host.script({ "create" }, function(call)
    local id = host.random.hex(4)
    machines[id] = { label = call.argv[2] }
    return id
  end)
  host.script({ "find" }, function(call)
    for id, machine in pairs(machines) do
      if machine.label == call.argv[2] then
        return id
      end
    end
    return "none"
  end)
  host.script({ "configure" }, function(call)
    machines[call.argv[2]].configured = true
  end)
  host.script({ "destroy" }, function(call)
    machines[call.argv[2]] = nil
  end)
end

local withProvider = {
  prepare = provider,
  invariant = function()
    return next(machines) == nil, "a machine is left"
  end,
}

local function plug(setUp, cleanUp, outputs)
  return plugrun.definePlug({
    name = "subject",
    outputs = outputs,
    onSession = function(ctx, next)
      setUp(ctx, ctx.host.fs, "/data/" .. ctx.session.id)
      next()
    end,
    onTeardown = function(ctx, next)
      next()
      cleanUp(ctx, ctx.host.fs, "/data/" .. ctx.session.id)
    end,
  })
end

local function makeFolder(_, fs, folder)
  fs.mkdir(folder, { recursive = true })
end

local function removeFolder(_, fs, folder)
  fs.rm(folder, EVERYTHING)
end

local function find(ctx)
  local id = ctx.exec({ "find", ctx.resourceName() }).stdout
  return id ~= "none" and id or nil
end

local function destroyFound(ctx)
  ctx.exec({ "destroy", find(ctx) or "none" })
end

local function catches(what, finding, make, options)
  describe("a plug with " .. what, function()
    it("is caught", function()
      assert.error_matches(function()
        testing.crashTest(make(true), options)
      end, finding)
    end)
    it("passes once that is mended", function()
      assert.is_true(testing.crashTest(make(false), options).trials > 10)
    end)
  end)
end

catches("a random name", "it leaks /data/%x+", function(faulty)
  local function name(ctx)
    return "/data/" .. (faulty and ctx.host.random.hex(4) or ctx.resourceName())
  end
  return plug(function(ctx, fs)
    fs.mkdir(name(ctx), { recursive = true })
  end, function(ctx, fs)
    fs.rm(name(ctx), EVERYTHING)
  end)
end)

catches("one folder for all sessions", "it removes /data/all.*another session", function(faulty)
  return plug(function(ctx, fs, folder)
    makeFolder(ctx, fs, faulty and "/data/all" or folder)
  end, function(ctx, fs, folder)
    removeFolder(ctx, fs, faulty and "/data/all" or folder)
  end)
end)

describe("a path that is the same for all sessions", function()
  it("passes if an input chose it", function()
    local chosen = plugrun.definePlug({
      name = "chosen",
      inputs = s.object({ path = s.path() }),
      onSession = function(ctx, next)
        makeFolder(ctx, ctx.host.fs, ctx.inputs.path)
        next()
      end,
      onTeardown = function(ctx, next)
        next()
        removeFolder(ctx, ctx.host.fs, ctx.inputs.path)
      end,
    })
    assert.is_true(testing.crashTest(chosen, { inputs = { path = "../tmp/a/" } }).trials > 10)
  end)

  it("passes if only the last session removes it", function()
    local counted = plug(function(ctx, fs, folder)
      makeFolder(ctx, fs, folder)
      fs.writeFile("/tmp/shared", "settings")
    end, function(ctx, fs, folder)
      removeFolder(ctx, fs, folder)
      if not fs.exists("/data/somebody-else") then
        fs.rm("/tmp/shared", EVERYTHING)
      end
    end)
    assert.is_true(testing.crashTest(counted).trials > 10)
  end)
end)

catches("a leak in a folder that it keeps", "it leaks /data/test", function(faulty)
  return plug(function(_, fs, file)
    fs.mkdir("/data", { recursive = true })
    fs.writeFile(file, "")
  end, faulty and function() end or removeFolder)
end, { keeps = { "/data/." } })

catches("a teardown that is not repeatable", "cannot be repeated.*No such file", function(faulty)
  return plug(makeFolder, function(_, fs, folder)
    fs.rm(folder, { recursive = true, force = not faulty })
  end)
end)

catches("a name that is stored only after it is used", "it leaks /data/%x+", function(faulty)
  return plug(function(ctx, fs)
    local path = ctx.state.get("path") or "/data/" .. ctx.host.random.hex(4)
    if not faulty then
      ctx.state.set("path", path)
    end
    fs.mkdir(path, { recursive = true })
    ctx.state.set("path", path)
  end, function(ctx, fs)
    fs.rm(ctx.state.get("path") or "/data/none", EVERYTHING)
  end)
end)

catches("an id that is stored only after the machine is made", "a machine is left", function(faulty)
  local function known(ctx)
    return ctx.state.get("id") or not faulty and find(ctx)
  end
  return plug(function(ctx)
    ctx.state.set("id", known(ctx) or ctx.exec({ "create", ctx.resourceName() }).stdout)
  end, function(ctx)
    ctx.exec({ "destroy", known(ctx) or "none" })
  end)
end, withProvider)

catches(
  "a set-up that trusts that its folder exists",
  "half%-made place, without /data/test/config",
  function(faulty)
    return plug(function(_, fs, folder)
      if not fs.exists(faulty and folder or folder .. "/config") then
        fs.mkdir(folder, { recursive = true })
        fs.writeFile(folder .. "/config", "settings")
      end
    end, removeFolder)
  end
)

catches("a set-up that trusts that its machine exists", "not ready", function(faulty)
  return plug(function(ctx)
    local found = find(ctx)
    local id = found or ctx.exec({ "create", ctx.resourceName() }).stdout
    if not (faulty and found) then
      ctx.exec({ "configure", id })
    end
  end, destroyFound)
end, {
  prepare = provider,
  invariant = withProvider.invariant,
  ready = function()
    assert.is_true(select(2, next(machines)).configured)
  end,
})

catches("a clean-up that hides behind defer", "it leaks /tmp/test", function(faulty)
  return plug(function(ctx, fs)
    ctx.defer(function()
      fs.rm("/tmp/" .. ctx.session.id, EVERYTHING)
    end)
    fs.writeFile("/tmp/" .. ctx.session.id, "")
  end, function(ctx, fs)
    fs.rm("/tmp/" .. (faulty and "nothing" or ctx.session.id), EVERYTHING)
  end)
end)

catches("a teardown that swallows failures", "after a failure of fs.rm", function(faulty)
  return plug(makeFolder, function(...)
    local ok, failure = pcall(removeFolder, ...)
    if not ok and not faulty then
      error(failure)
    end
  end)
end)

catches("a teardown that removes the shared root", "removes /data.*did not make", function(faulty)
  return plug(makeFolder, function(_, fs, folder)
    fs.rm(faulty and "/data" or folder, EVERYTHING)
  end)
end)

catches("a teardown that removes the user's file", "removes /project/.env", function(faulty)
  return plug(makeFolder, function(_, fs, folder)
    fs.rm(faulty and ".env" or folder .. "/.env", EVERYTHING)
    fs.rm(folder, EVERYTHING)
  end)
end, {
  prepare = function(host)
    host.fs.writeFile(".env", "")
  end,
})

catches("a resume that starts its folder afresh", "loses the agent's work", function(faulty)
  return plug(function(ctx, fs, folder)
    fs.rm(faulty and folder or folder .. "/cache", EVERYTHING)
    fs.mkdir(folder, { recursive = true })
    ctx.agent.cwd = folder
  end, removeFolder)
end)

catches("an output that changes", "output subject.at changes.*volatile", function(faulty)
  return plug(function(ctx, ...)
    makeFolder(ctx, ...)
    ctx.setOutput("at", ctx.host.clock.now())
  end, removeFolder, s.object({ at = s.integer({ volatile = not faulty }) }))
end)

catches("a job that never ends", "leaks the process `sweep`", function(faulty)
  return plug(makeFolder, function(ctx, ...)
    removeFolder(ctx, ...)
    ctx.host.process.spawn({ faulty and "sweep" or "true" }, { lifetime = "job" })
  end)
end, {
  waiver = "the commands make nothing",
  prepare = function(host)
    host.script({ "sweep" }, { hang = true })
    host.script({ "true" }, { delay = "1s" })
  end,
})

catches(
  "a recovery that wipes the folder",
  "loses the agent's work.*just after next",
  function(faulty)
    return plug(function(ctx, fs, folder)
      fs.rm(faulty and ctx.run.recovered and folder or "/none", EVERYTHING)
      fs.mkdir(folder, { recursive = true })
      ctx.agent.cwd = folder
    end, removeFolder)
  end
)

catches("a script that is trusted once it exists", "/tmp/test unfinished", function(faulty)
  return plug(function(ctx, fs)
    local script = "/tmp/" .. ctx.session.id
    if not (faulty and fs.exists(script)) then
      fs.writeFile(script, "#!/bin/sh")
      fs.chmod(script, "755")
    end
  end, function(ctx, fs)
    fs.rm("/tmp/" .. ctx.session.id, EVERYTHING)
  end)
end)

catches("a line that stays in the user's file", "leaves /project/.env changed", function(faulty)
  return plug(function(_, fs)
    fs.writeFile(".env", "mine\nadded\n")
  end, function(_, fs)
    fs.writeFile(".env", faulty and "" or "mine\n")
  end)
end, {
  prepare = function(host)
    host.fs.writeFile(".env", "mine\n")
  end,
})

describe("crashTest", function()
  it("lets no variable of a plug's file live from one run to the next", function()
    assert.error_matches(function()
      testing.crashTest(require("forgetful"))
    end, "it leaks /tmp/%x+")
  end)

  it("knows a plug's own parent folder from a shared one, and what it may keep", function()
    local function own(ctx)
      return "/tmp/" .. ctx.resourceName()
    end
    testing.crashTest(
      plug(function(ctx, fs)
        fs.mkdir(own(ctx) .. "/work", { recursive = true })
        fs.mkdir("/tmp/cache", { recursive = true })
      end, function(ctx, fs)
        fs.rm(own(ctx), EVERYTHING)
      end),
      { keeps = { "/tmp/cache" } }
    )
  end)

  it("does not resume what may not be, and takes nil from a check as no", function()
    local once = plugrun.definePlug({
      name = "once",
      onSession = function(ctx)
        assert.is_true(ctx.run.kind == "start" or ctx.run.recovered)
        return ctx.pause({ mayResume = false })
      end,
    })
    testing.crashTest(once)
    assert.error_matches(function()
      testing.crashTest(once, {
        invariant = function()
          return nil, "left over"
        end,
      })
    end, "left over")
    assert.error_matches(function()
      testing.crashTest(once, { ready = print })
    end, "never checked")
  end)
  local runsCommands = plug(function(ctx)
    ctx.exec({ "create", "label" })
  end, function() end)

  it("does not pass a plug that runs commands without an invariant or a waiver", function()
    assert.error_matches(function()
      testing.crashTest(runsCommands, { prepare = provider })
    end, "such as `create label`.*`invariant`.*`waiver`")
    testing.crashTest(runsCommands, { prepare = provider, waiver = "they expire" })
  end)

  it("says which command is not scripted", function()
    assert.error_matches(function()
      testing.crashTest(runsCommands)
    end, "UNSCRIPTED")
  end)

  it("names the line of the crash, and tells what followed", function()
    local line = debug.getinfo(1, "l").currentline + 2
    local forgetful = plug(function(ctx, fs)
      fs.writeFile("/tmp/note", "")
      ctx.state.set("wrote", true)
    end, function(ctx, fs)
      fs.rm(ctx.state.get("wrote") and "/tmp/note" or "/tmp/none", EVERYTHING)
    end)
    local _, report = pcall(testing.crashTest, forgetful)
    local where = "[%w_/.-]*crash_test_spec.lua:"
    assert.matches(
      "after a kill just after fs.writeFile /tmp/note, at " .. where .. line,
      report.message
    )
    assert.matches(
      "%-%- killed %-%-\n +teardown +" .. where .. "%d+ +state.get wrote",
      report.message
    )
  end)

  it("names a C plug's line too", function()
    local dir = testing.loadPlug("dir")
    assert.error_matches(function()
      testing.crashTest(dir, {
        inputs = { root = "/data" },
        invariant = function()
          return false
        end,
      })
    end, "dir%.c:%d+ +fs.mkdir /data/test")
  end)

  it("lets nothing happen after the kill", function()
    local attempts, effects = 0, 0
    testing.crashTest(
      plug(function(ctx, fs, folder)
        local ok, failure = pcall(makeFolder, ctx, fs, folder)
        if not ok and not failure.message:find("made this fail") then
          for _, attempt in ipairs({
            { fs.writeFile, "/tmp/x", "" },
            { ctx.state.set, "k", 1 },
            { ctx.exec, { "x" } },
          }) do
            attempts = attempts + 1
            effects = effects + (pcall(table.unpack(attempt)) and 1 or 0)
          end
        end
        makeFolder(ctx, fs, folder)
      end, removeFolder),
      { waiver = "the command never runs" }
    )
    assert.same({ true, 0 }, { attempts > 0, effects })
  end)
end)
