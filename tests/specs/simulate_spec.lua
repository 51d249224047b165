local plugrun = require("plugrun")
local testing = require("plugrun.testing")
local stubs = testing.stubs

local function link(body)
  return {
    use = plugrun.definePlug({
      name = "p",
      onSession = function(ctx, next)
        body(ctx)
        next()
      end,
    }),
  }
end

local function problemOf(body, options)
  options = options or {}
  options.allowProblems = true
  return table.concat(testing.simulate({ plugs = { link(body) } }, options).problems, "\n")
end

describe("a simulation", function()
  it("has the same history for the same seed, and another for another", function()
    local function history(seed)
      local random = link(function(ctx)
        ctx.log.info(ctx.host.random.hex(8))
      end)
      return plugrun.json.encode(
        testing.simulate({ plugs = { random } }, { seed = seed }).root.history
      )
    end
    assert.equal(history(7), history(7))
    assert.is_true(history(7) ~= history(8))
    assert.matches("2026-01-01T00:00:00", history(7), 1, true)
  end)

  it("includes children, which may park and get signals", function()
    local asking = link(function(ctx)
      ctx.step("ask", function() end)
      ctx.awaitSignal("yes", { park = true })
      ctx.sleep("think", "1d", { park = true })
    end)
    local result = testing.simulate({
      agent = stubs.scripted({ stubs.delegate("review", "reviewer") }),
      children = { reviewer = { plugs = { asking }, agent = stubs.completes("fine") } },
    }, { prompt = "go", signals = { "yes" } })
    result.expect({ status = "ended" })
    result.children[1].expect({ status = "ended", runs = 4, steps = { ask = { attempts = 1 } } })
    assert.equal("fine", result.root.state.report.text)
  end)

  it("mocks commands and requests, in sequence", function()
    local seen = {}
    local result = testing.simulate({
      plugs = {
        link(function(ctx)
          for n = 1, 4 do
            seen[n] = ctx.host.process.run({ "git", "fetch", "origin" }).code
              .. " "
              .. ctx.host.http.request("GET", "https://api.test/v1/x").status
          end
        end),
      },
    }, {
      mocks = {
        commands = {
          git = { fails = { code = 9 } },
          ["git fetch"] = { { fails = "DOWN", times = 2 }, { returns = "ok" } },
        },
        http = {
          ["GET https://api.test/"] = { { fails = { code = 503 } }, { returns = { json = {} } } },
        },
      },
    })
    assert.same({ "1 503", "1 200", "0 200", "0 200" }, seen)
    assert.same({ 'commands["git"]' }, result.unusedMocks)
  end)

  it("explains what is stuck", function()
    assert.matches(
      'p in sim waits for the signal "go", which has no timeout and is not sent: "stop" is next',
      problemOf(function(ctx)
        ctx.awaitSignal("go")
      end, { signals = { "stop", "go" } })
    )
    assert.matches(
      'task "build", which never answers and has no timeout',
      problemOf(function(ctx)
        ctx.task("build", {}, { park = true })
      end, { mocks = { tasks = { build = { hangs = true } } } })
    )
  end)

  it("ends what would go on for ever", function()
    assert.matches(
      "past ten simulated years",
      problemOf(function(ctx)
        while true do
          ctx.sleep("nap", "300d")
        end
      end)
    )
    assert.matches(
      "not over after 500 rounds",
      problemOf(function(ctx)
        while true do
          ctx.sleep("nap", "1s")
        end
      end, { rounds = 500 })
    )
    assert.matches(
      "not over after 500 rounds",
      problemOf(function(ctx)
        ctx.continueAsNew()
      end, { rounds = 500 })
    )
  end)

  it("fails for a signal that was never sent", function()
    assert.error_matches(function()
      testing.simulate({}, { signals = { "go" } })
    end, 'the signal "go" was never sent')
  end)

  it("says what was expected, what happened and why", function()
    local result = testing.simulate({
      plugs = {
        link(function(ctx)
          ctx.step("make", error)
        end),
      },
    }, {
      mocks = { steps = { make = { fails = { code = "QUOTA", message = "no machines left" } } } },
    })
    local _, message =
      pcall(result.expect, { runs = 3, steps = { make = { status = "done" }, mak = {} } })
    for _, part in ipairs({
      'error: expected nothing, but it is "QUOTA"',
      "runs: expected 3, but it is 2",
      'steps["make"].status: expected "done", but it is "failed"',
      "it never ran; those that did are: p/make",
      "step make failed: no machines left",
    }) do
      assert.matches(part, message, 1, true)
    end
  end)

  it("refuses a mock that is not written as one", function()
    for _, mock in ipairs({ { id = 5 }, "vm-1", { returns = 1, hangs = true }, { times = 0 } }) do
      assert.error_matches(function()
        testing.simulate({}, { mocks = { steps = { a = mock } } })
      end, 'steps%["a"%]')
    end
  end)
end)
