local testing = require("plugrun.testing")
local stubs = testing.stubs

local function runnerWith(inputs, agent)
  return testing.createRunner({ plugs = { { use = "budget", with = inputs } }, agent = agent })
end

local function warnings(runner)
  local found = {}
  for _, event in ipairs(runner.events("s")) do
    found[#found + 1] = event.level == "warn" and event.message or nil
  end
  return found
end

describe("budget", function()
  it("counts tokens over runs, warns once, and stops a runaway", function()
    local runner = runnerWith(
      { tokens = 1000 },
      stubs.agent(function(turn)
        turn.emit("agent.tokens", { input = 400, output = 20, cached = 5000 })
        turn.sleep("1s")
      end)
    )
    runner.start("s", { prompt = "one" })
    runner.wait("s")
    assert.same({}, warnings(runner))
    for _, prompt in ipairs({ "two", "three" }) do
      runner.resume("s", { prompt = prompt })
      runner.wait("s")
    end
    assert.same({ "it has used 84% of its 1000 tokens" }, warnings(runner))
    assert.equal("runaway", runner.show("s").runs[3].error.kind)
    runner.resume("s")
    assert.same(
      { 1260, "OVER_BUDGET" },
      { runner.wait("s").tokens, runner.show("s").runs[4].error.code }
    )
    runner.resume("s", { skip = { "budget" } })
    assert.equal("done", runner.wait("s").report.status)
  end)

  it("counts time over a crash, and not during a hold", function()
    local runner = runnerWith({ time = "10m" }, stubs.works("1h"))
    local clock = runner.host.clock
    runner.start("s", { prompt = "work" })
    clock.sleep("4m")
    runner.interrupt("s")
    clock.sleep("3d")
    runner.steer("s", "work on")
    clock.sleep("2m")
    runner.steer("s", "faster")
    runner.kill("s")
    clock.sleep("3d")
    local resumed = clock.now()
    runner.resume("s")
    assert.equal("runaway", runner.wait("s").runs[2].error.kind)
    assert.equal(4 * 60 * 1000, clock.now() - resumed)
    assert.same({ "it has used 80% of its 10.0 minutes" }, warnings(runner))
  end)

  it("refuses the child that would be too many", function()
    local steps = { stubs.delegate("a", "helper"), stubs.delegate("b", "helper") }
    local runner = testing.createRunner({
      plugs = { { use = "budget", with = { children = 1 } } },
      agent = stubs.scripted(steps),
      children = { helper = { agent = stubs.completes() } },
    })
    runner.start("s", { prompt = "go" })
    assert.equal("childBudget", runner.wait("s").runs[1].error.kind)
    assert.same({ "it has used 100% of its 1 children" }, warnings(runner))
    assert.error_matches(function()
      runner.show("s.2")
    end, "NO_SESSION")
  end)

  it("survives a crash at any point", function()
    testing.crashTest(
      testing.loadPlug("budget"),
      { inputs = { tokens = 1, time = "1m", children = 1 } }
    )
  end)
end)
