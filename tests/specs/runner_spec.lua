local testing = require("plugrun.testing")
local plugrun = require("plugrun")
local stubs = testing.stubs

local function types(runner, id)
  local found = {}
  for seq, event in ipairs(runner.events(id)) do
    assert.equal(seq, event.seq)
    found[seq] = event.type
  end
  return table.concat(found, " ")
end

local function count(runner, id, type)
  return select(2, types(runner, id):gsub(type, ""))
end

local function plugOf(onSession)
  return { use = plugrun.definePlug({ name = "own", onSession = onSession }) }
end

describe("a runner with a stub agent", function()
  it("runs a turn, and gives its report again without the agent", function()
    local turns = 0
    local runner = testing.createRunner({
      agent = stubs.agent(function(turn)
        turns = turns + 1
        return turn.request.prompt .. " with " .. turn.request.model
      end, { model = "small" }),
    })
    runner.start("s", { prompt = "paint" })
    assert.same({ status = "done", text = "paint with small" }, runner.wait("s").report)
    assert.equal(
      "run.started agent.started agent.text agent.idle agent.finished agent.exited run.finished",
      types(runner, "s")
    )
    runner.resume("s")
    assert.same({ "paint with small", 1 }, { runner.wait("s").report.text, turns })
  end)

  it("lets days pass at once, and only when asked", function()
    local runner = testing.createRunner({ agent = stubs.works("3d") })
    local began = runner.host.clock.now()
    runner.start("s", { prompt = "go" })
    assert.same({ "running", began }, { runner.show("s").status, runner.host.clock.now() })
    assert.equal("idle", runner.wait("s").runs[1].pause.reason)
    assert.equal(3 * 24 * 3600 * 1000, runner.host.clock.now() - began)
  end)

  it("retries only an infrastructure failure, and spends no retry on a crash", function()
    local attempts, code = 0, "HTTP_503"
    local runner = testing.createRunner({
      agent = stubs.agent(function(turn)
        attempts = attempts + 1
        turn.sleep("1m")
        plugrun.fail(code, "no")
      end),
    })
    runner.start("s", { prompt = "go" })
    runner.host.clock.sleep("90s")
    runner.kill()
    runner.resume("s")
    assert.same({ "infrastructure", 4 }, { runner.wait("s").runs[2].error.kind, attempts })
    code = "AGENT_FAILED"
    runner.resume("s")
    assert.same({ "agent", 5 }, { runner.wait("s").runs[3].error.kind, attempts })
  end)

  it("fails an agent that goes silent, and pauses one that is idle", function()
    local function mute(turn)
      turn.sleep("1d")
    end
    local silent = testing.createRunner({ agent = stubs.agent(mute) })
    silent.start("s", { prompt = "go" })
    assert.equal("AGENT_SILENT", silent.wait("s").runs[1].error.code)
    local idle = testing.createRunner({ agent = stubs.agent(mute, { idleTimeout = "5m" }) })
    idle.start("s", { prompt = "go", rm = true })
    assert.same({ reason = "idle", mayResume = true }, idle.wait("s").runs[1].pause)
  end)

  it("takes the test's probe, before anything is made", function()
    local runner = testing.createRunner({ agent = stubs.completes() }, {
      probe = function()
        plugrun.fail("NOT_LOGGED_IN", "log in first")
      end,
    })
    local _, failure = pcall(runner.start, "s")
    assert.same({ "NOT_LOGGED_IN", "capability" }, { failure.code, failure.kind })
    assert.has_error(function()
      runner.show("s")
    end)
  end)

  it("says why a session will never pause, and raises a stub's own mistake", function()
    local runner = testing.createRunner({
      agent = stubs.agent(function(turn)
        assert(turn.ask("shell"), "it was refused")
      end, { permissions = "ask" }),
    })
    runner.start("s", { prompt = "go" })
    assert.error_matches(function()
      runner.wait("s")
    end, "STUCK: .*approve")
    assert.error_matches(function()
      runner.deny("s")
    end, "it was refused")
  end)

  it("lets plugs add facts to the report, or record a result", function()
    local runner = testing.createRunner({
      plugs = {
        plugOf(function(ctx, next)
          ctx.report.addFact("early", true)
          next()
          ctx.report.addFact("words", #ctx.report.get().text)
          ctx.report.set({ result = { ok = true } })
        end),
      },
      agent = stubs.completes("four"),
    })
    runner.start("s", { prompt = "go" })
    assert.same(
      { status = "done", text = "four", result = { ok = true }, facts = { own = { words = 4 } } },
      runner.wait("s").report
    )
  end)
end)

describe("an operator", function()
  local turns, runner
  before_each(function()
    turns = stubs.children()
    runner = testing.createRunner({ agent = turns })
    runner.start("s", { prompt = "first" })
  end)

  it("steers a running turn, and no other", function()
    local turn = turns.take()
    assert.equal("applied", runner.steer("s", "left").status)
    assert.same({ { action = "steer", text = "left" } }, turn.interventions())
    assert.equal("rejected", runner.release("s").status)
    turn.reply("went left")
    runner.wait("s")
    assert.equal("rejected", runner.steer("s", "right").status)
    assert.equal(2, count(runner, "s", "action.rejected"))
  end)

  it("holds the report back with a message, even over a crash", function()
    turns.take()
    runner.message("s", "second")
    runner.kill("s")
    assert.equal("queued", runner.message("s", "third").status)
    runner.resume("s")
    for _, prompt in ipairs({ "cut short.*first$", "^second$", "^third$" }) do
      local turn = turns.take()
      assert.matches(prompt, turn.request.prompt)
      turn.reply("answer to " .. prompt)
    end
    runner.host.clock.sleep("1d")
    assert.same({ "running", true }, { runner.show("s").status, runner.show("s").held })
    assert.is_nil(runner.show("s").report)
    runner.kill("s")
    runner.release("s")
    runner.resume("s")
    assert.equal("answer to ^third$", runner.wait("s").report.text)
    assert.equal(1, count(runner, "s", "agent.resumed"))
  end)

  it("interrupts, and the session waits", function()
    local turn = turns.take()
    runner.interrupt("s")
    turn.waitUntilInterrupted()
    assert.same({ { action = "interrupt" } }, turn.interventions())
    assert.equal("rejected", runner.interrupt("s").status)
    assert.error_matches(function()
      runner.wait("s")
    end, "on hold")
    runner.release("s")
    assert.same(
      { status = "blocked", text = "the operator interrupted it" },
      runner.wait("s").report
    )
  end)
end)

describe("children", function()
  it("get another try if their set-up fails for a passing reason", function()
    local tries = 0
    local flaky = plugrun.definePlug({
      name = "flaky",
      onSession = function(_, next)
        tries = tries + 1
        return tries == 1 and plugrun.fail("NETWORK", "down") or next()
      end,
    })
    local result = testing.simulate({
      agent = stubs.scripted({ stubs.delegate("task", "helper") }),
      children = { helper = { plugs = { { use = flaky } }, agent = stubs.completes("fine") } },
    }, { prompt = "go", resumes = 1 })
    assert.equal("fine", result.root.state.report.text)
  end)

  it("leave an operator's message queued when their block is passed on", function()
    local children, prompts = stubs.children(), {}
    local runner = testing.createRunner({
      agent = stubs.agent(function(turn)
        prompts[#prompts + 1] = turn.request.prompt
        return #prompts == 1 and turn.delegate("task", "helper") or "second"
      end, { delegate = true, onBlocked = "pass" }),
      children = { helper = { agent = children } },
    })
    runner.start("s", { prompt = "go" })
    local child = children.take()
    runner.message("s", "more")
    child.block("no")
    runner.release("s")
    assert.equal("second", runner.wait("s").report.text)
  end)
  local helpers
  local function config(settings)
    helpers = stubs.children()
    return {
      agent = stubs.scripted({
        stubs.delegate("paint", "helper"),
        function(request)
          return stubs.delegate("check that " .. request.reports[1], "helper")
        end,
        function(request)
          return stubs.answer(table.concat(request.reports, "; "))
        end,
      }, settings),
      children = { helper = { agent = helpers } },
    }
  end

  it("are taken in launch order, and report to their parent", function()
    local runner = testing.createRunner(config())
    runner.start("s", { prompt = "go" })
    local first = helpers.take()
    assert.same({ "paint", "s.1" }, { first.request.prompt, first.request.session })
    first.emit("agent.tokens", { input = 7 })
    first.reply("it is red")
    local second = helpers.take()
    assert.equal("check that it is red", second.request.prompt)
    second.reply("so it is")
    assert.equal("it is red; so it is", runner.wait("s").report.text)
    assert.same({ "s", 7 }, { runner.show("s.1").parent, runner.show("s.1").tokens })
    assert.equal("ended", runner.teardown("s").status)
    assert.same({ "ended", "ended" }, { runner.show("s.1").status, runner.show("s.2").status })
  end)

  for policy, check in pairs({
    fail = function(view)
      assert.same(
        { "CHILD_BLOCKED", "agent" },
        { view.runs[1].error.code, view.runs[1].error.kind }
      )
    end,
    pass = function(view)
      assert.same({ status = "blocked", text = "child s.1 is blocked: no paint" }, view.report)
    end,
  }) do
    it("that are blocked " .. policy .. " that on", function()
      local runner = testing.createRunner(config({ onBlocked = policy }))
      runner.start("s", { prompt = "go" })
      helpers.take().block("no paint")
      check(runner.wait("s"))
    end)
  end

  it("are stopped before their parent, and go on with it", function()
    local runner = testing.createRunner(config())
    runner.start("s", { prompt = "go" })
    local child = helpers.take()
    runner.stop("s")
    child.waitUntilInterrupted()
    assert.equal("interrupted", runner.show("s.1").runs[1].pause.reason)
    runner.resume("s")
    assert.equal("s.1", helpers.take().request.session)
  end)

  it("outlive their parent's runner, and are not started twice", function()
    local runner = testing.createRunner(config())
    runner.start("s", { prompt = "go" })
    helpers.take().reply("red")
    local second = helpers.take()
    runner.kill("s")
    runner.resume("s")
    second.reply("fine")
    assert.equal("red; fine", runner.wait("s").report.text)
    assert.same({ 2, 1 }, { count(runner, "s", "child.started"), #runner.show("s.2").runs })
  end)

  for _, inFile in ipairs({ false, true }) do
    it(
      "are found by a second runner, on a store in " .. (inFile and "a file" or "memory"),
      function()
        local disk <close> = testing.realHost()
        local store = inFile and disk.project .. "/store.db" or nil
        local first = testing.createRunner(config(), { store = store })
        first.start("s", { prompt = "go" })
        helpers.take()
        first.kill()
        local second =
          testing.createRunner(config(), { store = store, host = not inFile and first.host or nil })
        assert.equal("crashed", second.show("s.1").status)
        second.resume("s")
        helpers.take().reply("red")
        helpers.take().reply("fine")
        assert.equal("red; fine", second.wait("s").report.text)
        assert.equal(2, count(second, "s", "child.started"))
        first.host.close()
        second.host.close()
      end
    )
  end

  it("can be started, awaited and cancelled by a plug", function()
    local reports = {}
    local runner = testing.createRunner({
      plugs = {
        plugOf(function(ctx, next)
          for _, name in ipairs(ctx.session.parent and {} or { "kept", "dropped" }) do
            ctx.children.start(name, { prompt = name, inputs = { budget = { tokens = 5 } } })
          end
          if not ctx.session.parent then
            reports.early = select(2, pcall(ctx.children.wait, "kept", { timeout = "1h" })).code
            ctx.children.cancel("dropped")
            reports.kept = ctx.children.wait("kept")
            reports.dropped = ctx.children.wait("dropped", { allowBlocked = true }).status
          end
          next()
        end),
        { use = "budget" },
      },
      agent = stubs.works("2h", "worked"),
    })
    runner.start("s")
    assert.equal(nil, runner.wait("s").runs[1].error)
    assert.same({
      early = "TIMEOUT",
      kept = { id = "s.kept", status = "done", text = "worked" },
      dropped = "cancelled",
    }, reports)
  end)

  it("cannot have children without end", function()
    local runner = testing.createRunner({ agent = stubs.scripted({ stubs.delegate("again") }) })
    runner.start("s", { prompt = "go" })
    assert.matches("only 5 deep", runner.wait("s").runs[1].error.message)
    assert.equal("ended", runner.teardown("s").status)
    assert.equal("ended", runner.show("s.1.1.1.1.1").status)
  end)
end)
