local plugrun = require("plugrun")
local testing = require("plugrun.testing")
local s, stubs = plugrun.schema, testing.stubs

local SECOND, DAY = 1000, 24 * 3600 * 1000

-- A config of one plug, "p", that does these before next() and at teardown.
local function config(session, teardown, more)
  local plug = plugrun.definePlug({
    name = "p",
    onSession = function(ctx, next)
      session(ctx)
      next()
    end,
    onTeardown = function(ctx, next)
      next()
      if teardown then
        teardown(ctx)
      end
    end,
  })
  more = more or {}
  more.plugs = { { use = plug, retry = more.retry } }
  more.retry = nil
  return more
end

local function count(session, type)
  local found = 0
  for _, event in ipairs(session.history) do
    found = found + (event.type == type and 1 or 0)
  end
  return found
end

local function flaky()
  plugrun.fail({ code = "BUSY", message = "not now", retryable = true })
end

describe("a step", function()
  it("is done once, and gives its result on every run", function()
    local works, results = 0, {}
    local result = testing.simulate(
      config(function(ctx)
        results[#results + 1] = ctx.step("a", function()
          works = works + 1
          return { n = works }
        end)
      end),
      { resumes = 2 }
    )
    result.expect({
      status = "ended",
      runs = 4,
      steps = { a = { status = "done", output = { n = 1 }, attempts = 1 } },
    })
    assert.same({ { n = 1 }, { n = 1 }, { n = 1 } }, results)
  end)

  it("is tried again with the same key, after a backoff that doubles", function()
    local keys = {}
    local result = testing.simulate(config(function(ctx)
      ctx.step("a", function(key)
        keys[#keys + 1] = key
        return #keys == 3 or flaky()
      end, { retry = { attempts = 5, backoff = "10s" } })
    end))
    result.expect({ steps = { a = { attempts = 3, output = true } } })
    assert.same({ keys[1], keys[1], keys[1] }, keys)
    assert.equal(30 * SECOND, result.time)
  end)

  it("fails at once if that is not retryable, and is not undone", function()
    testing
      .simulate(config(function(ctx)
        ctx.step("a", function()
          plugrun.fail("QUOTA", "no more")
        end)
      end, function(ctx)
        ctx.undo("a", error)
      end))
      .expect({
        status = "ended",
        error = "QUOTA",
        steps = { a = { status = "failed", attempts = 1, undone = false } },
      })
  end)

  it("times out in each attempt, and is then undone with no result", function()
    local undone = {}
    local result = testing.simulate(
      config(function(ctx)
        ctx.step("a", error, { timeout = "1h", retry = { attempts = 2, backoff = "1s" } })
      end, function(ctx)
        ctx.undo("a", function(key, value)
          undone[#undone + 1] = { #key, value }
        end)
      end),
      { mocks = { steps = { a = { hangs = true } } } }
    )
    result.expect({ error = "TIMEOUT", steps = { a = { attempts = 2, undone = true } } })
    assert.same({ { 32 } }, undone)
    assert.equal(7201 * SECOND, result.time)
  end)

  it("costs no retry when a crash cuts it short", function()
    local chain = config(function(ctx)
      ctx.step("a", function()
        ctx.host.fs.writeFile("made", "")
      end, { retry = { attempts = 1 } })
    end)
    local most = 0
    for point = 1, testing.simulate(chain).crashPoints do
      local result = testing.simulate(chain, { crashAt = { point } })
      result.expect({ status = "ended", steps = { a = { status = "done" } } })
      most = math.max(most, result.root.steps["p/a"].attempts)
    end
    assert.equal(2, most)
  end)

  it("is done anew with another key once forgotten, and each is undone, the last first", function()
    local keys, undone = {}, {}
    testing.simulate(config(function(ctx)
      for n = 1, 2 do
        ctx.forget("a")
        keys[n] = ctx.step("a", function(key)
          return key
        end)
      end
    end, function(ctx)
      ctx.undo("a", function(key)
        undone[#undone + 1] = key
      end)
    end))
    assert.is_true(keys[1] ~= keys[2])
    assert.same({ keys[2], keys[1] }, undone)
  end)

  it("is new after continueAsNew", function()
    local works = 0
    testing
      .simulate(config(function(ctx)
        if
          ctx.step("poll", function()
            works = works + 1
            return works
          end) < 3
        then
          ctx.continueAsNew()
        end
      end))
      .expect({
        runs = 4,
        steps = { poll = { calls = { { output = 1 }, { output = 2 }, { output = 3 } } } },
      })
  end)

  it("is refused twice in a hook, inside another, or with a secret as its result", function()
    local function nothing() end
    for code, bodies in pairs({
      MISUSE = {
        function(ctx)
          ctx.step("a", nothing)
          ctx.step("a", nothing)
        end,
        function(ctx)
          ctx.step("a", function()
            ctx.step("b", nothing)
          end)
        end,
        function(ctx)
          ctx.undo("a", nothing)
        end,
      },
      SECRET_REFUSED = {
        function(ctx)
          ctx.step("a", function()
            return ctx.secret("hunter2hunter2")
          end)
        end,
      },
    }) do
      for _, body in ipairs(bodies) do
        testing.simulate(config(body)).expect({ error = code })
      end
    end
  end)
end)

describe("waiting", function()
  it("parks until a sleep is over, and does not sleep again", function()
    local result = testing.simulate(
      config(function(ctx)
        ctx.sleep("nap", "30d", { park = true })
      end),
      { resumes = 1 }
    )
    result.expect({ runs = 4 })
    assert.equal("waiting", result.root.state.runs[1].pause.reason)
    assert.equal(30 * DAY, result.time)
  end)

  it("keeps a deadline across a crash", function()
    local runner = testing.createRunner(config(function(ctx)
      ctx.sleep("nap", "10d")
    end))
    local began = runner.host.clock.now()
    runner.start("s")
    runner.host.clock.sleep("4d")
    runner.kill()
    runner.resume("s")
    runner.wait("s")
    assert.equal(10 * DAY, runner.host.clock.now() - began)
  end)

  it("cannot be escaped by catching the error with which a run parks", function()
    local reached = 0
    testing.simulate(config(function(ctx)
      pcall(ctx.sleep, "nap", "1d", { park = true })
      ctx.host.fs.exists("x")
      reached = reached + 1
    end))
    assert.equal(1, reached)
  end)

  it(
    "gets signals in order, also those that came early, and the same ones on later runs",
    function()
      local got = {}
      local runner = testing.createRunner(config(function(ctx)
        ctx.sleep("first", "1h", { park = true })
        got[#got + 1] = { ctx.awaitSignal("n"), (ctx.awaitSignal("n")) }
      end))
      runner.start("s")
      for n = 1, 3 do
        runner.signal("s", "n", n)
      end
      runner.host.clock.sleep("1h")
      for _ = 1, 2 do
        runner.resume("s")
        runner.wait("s")
      end
      assert.same({ { 1, 2 }, { 1, 2 } }, got)
    end
  )

  it("gives nil after a timeout", function()
    local got = {}
    local result = testing.simulate(
      config(function(ctx)
        got[1] = ctx.awaitSignal("n", { timeout = "1d" }) or "nothing"
      end),
      { signals = { { name = "n", after = "2d" } }, allowProblems = true }
    )
    assert.same({ "nothing" }, got)
    assert.same({ "n" }, result.unsentSignals)
  end)

  it("handles any number of signals while the agent works, each with its own steps", function()
    testing
      .simulate(
        config(function(ctx)
          ctx.onSignal("note", function(payload)
            ctx.step("save", function()
              return payload
            end)
          end)
        end, function(ctx)
          ctx.undo("note/save", function() end)
        end, { agent = stubs.works("1h") }),
        {
          prompt = "go",
          signals = {
            { name = "note", payload = "a" },
            { name = "note", payload = "b", after = "30m" },
          },
        }
      )
      .expect({
        steps = {
          ["note/save"] = {
            calls = { { output = "a", undone = true }, { output = "b", undone = true } },
          },
        },
      })
  end)
end)

describe("parking", function()
  local function plug(name, onSession, onTeardown)
    return {
      use = plugrun.definePlug({ name = name, onSession = onSession, onTeardown = onTeardown }),
    }
  end

  it("has an outer plug's later steps wait, and runs no finished agent again", function()
    local order = {}
    local function note(word)
      return function()
        order[#order + 1] = word
        return word == "ship" and #order == 2 and plugrun.fail("NO", "not yet") or nil
      end
    end
    local outer = plug("outer", function(ctx, next)
      next()
      ctx.awaitSignal("review", { park = true })
      ctx.step("ship", note("ship"))
    end, function(ctx, next)
      next()
      ctx.step("ship", note("goodbye"))
    end)
    local inner = plug("inner", function(ctx, next)
      ctx.sleep("first", "1d", { park = true })
      next()
    end)
    testing.simulate({ plugs = { outer, inner }, agent = { command = { "agent" } } }, {
      signals = { "review" },
      resumes = 1,
      mocks = { commands = { agent = note("agent") } },
    })
    assert.same({ "agent", "ship", "ship", "goodbye" }, order)
  end)

  it("keeps what a resume was told to skip", function()
    local entered = 0
    local runner = testing.createRunner({
      plugs = {
        plug("skipped", function(_, next)
          entered = entered + 1
          next()
        end),
        plug("parks", function(ctx, next)
          return ctx.run.number > 1 and ctx.awaitSignal("go", { park = true }) and nil or next()
        end),
      },
    })
    runner.start("s")
    runner.resume("s", { skip = { "skipped" } })
    runner.signal("s", "go")
    assert.same({ 3, 1 }, { #runner.wait("s").runs, entered })
  end)

  it("continues as new once for a signal whose handler says so", function()
    testing
      .simulate(
        config(function(ctx)
          ctx.onSignal("reset", ctx.continueAsNew)
        end),
        { signals = { "reset" } }
      )
      .expect({ runs = 3 })
  end)
end)

describe("a task", function()
  local function building(options)
    options.input, options.output = s.object({ ref = s.string() }), s.object({ image = s.string() })
    return config(function(ctx)
      ctx.task("build", { ref = "main" }, options)
    end)
  end
  local function simulate(options, mock)
    return testing.simulate(building(options), { mocks = { tasks = { build = mock } } })
  end

  it("gives its worker's answer, after retries", function()
    simulate({}, {
      { fails = { code = "BUSY", retryable = true }, times = 2 },
      {
        returns = function(input)
          return { image = input.ref }
        end,
      },
    }).expect({ steps = { build = { attempts = 3, output = { image = "main" } } } })
  end)

  it("fails for an answer of the wrong shape", function()
    simulate({}, { returns = { image = 5 } }).expect({ error = "BAD_INPUT" })
  end)

  it("has a timeout for the queue, and one for each attempt", function()
    simulate({ queueTimeout = "1d", park = true }, { hangs = "queued" }).expect({
      error = "QUEUE_TIMEOUT",
    })
    simulate({ timeout = "1d" }, { hangs = true }).expect({
      error = "TIMEOUT",
      steps = { build = { attempts = 3 } },
    })
  end)

  it("stops a spec that has no mock for it", function()
    assert.error_matches(function()
      simulate({}, nil)
    end, 'add tasks = { %["build"%]')
  end)
end)

describe("the config", function()
  it("has a plug tried again", function()
    local tries = 0
    local result = testing.simulate(config(function()
      tries = tries + 1
      return tries == 3 or flaky()
    end, nil, { retry = { attempts = 3, backoff = "1m" } }))
    result.expect({ runs = 2 })
    assert.equal(180 * SECOND, result.time)
    assert.equal(2, count(result.root, "plug.retrying"))
  end)

  it("has a deadline that ends a wait, and an agent's work", function()
    for _, chain in ipairs({
      config(function(ctx)
        ctx.awaitSignal("never", { park = true })
      end, nil, { deadline = "2d" }),
      config(function() end, nil, { deadline = "2d", agent = stubs.works("5d") }),
    }) do
      local result = testing.simulate(chain, { prompt = chain.agent and "go", teardown = false })
      result.expect({ status = "paused", error = "DEADLINE" })
      assert.equal(2, result.time // DAY)
    end
  end)
end)
