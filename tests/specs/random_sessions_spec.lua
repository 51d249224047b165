-- Seeded random sessions, with crashes, faults, children and signals. PLUGRUN_SESSIONS says how many.
local plugrun = require("plugrun")
local testing = require("plugrun.testing")

local FIRST = tonumber(os.getenv("PLUGRUN_SEED")) or 1
local COUNT = tonumber(os.getenv("PLUGRUN_SESSIONS")) or 150

-- What acts does so through a command, so a killed runner has no effect.
local function act(ctx, verb, key)
  ctx.exec({ "provider", verb, key })
end

local MOVES = {
  function(ctx, move)
    ctx.step(move.name, function(key)
      act(ctx, "make", key)
    end, { retry = { attempts = 9 }, park = move.parks })
  end,
  function(ctx, move)
    ctx.task("job", {}, { id = move.name, retry = { attempts = 9 }, park = move.parks })
  end,
  function(ctx, move)
    ctx.sleep(move.name, "1d", { park = move.parks })
  end,
  function(ctx, move)
    assert(ctx.awaitSignal("go", { park = move.parks }) == move.payload, "the wrong signal came")
  end,
}

local function randomPlug(signals)
  local moves = {}
  for at = 1, math.random(5) do
    local kind = math.random(#MOVES)
    moves[at] =
      { kind = kind, name = "m" .. at, parks = math.random(2) == 1, payload = #signals + 1 }
    signals[#signals + 1] = kind == 4 and { name = "go", payload = #signals + 1 } or nil
  end
  return plugrun.definePlug({
    name = "random",
    onSession = function(ctx, next)
      for _, move in ipairs(moves) do
        MOVES[move.kind](ctx, move)
      end
      ctx.onSignal("note", function(payload)
        ctx.step("keep", function(key)
          act(ctx, "make", key)
          return payload
        end, { retry = { attempts = 9 } })
      end)
      next()
    end,
    onTeardown = function(ctx, next)
      next()
      for _, name in ipairs({ "note/keep", "m5", "m4", "m3", "m2", "m1" }) do
        ctx.undo(name, function(key)
          act(ctx, "destroy", key)
        end)
      end
    end,
  })
end

local function randomSession()
  local signals, notes, stubs = {}, math.random(0, 3), testing.stubs
  local config = {
    plugs = { { use = randomPlug(signals), retry = { attempts = 9 } } },
    agent = stubs.works("1h"),
  }
  for _ = 1, notes do
    signals[#signals + 1] = { name = "note", payload = #signals + 1 }
  end
  if math.random(3) == 1 then
    config.agent = stubs.scripted({ stubs.delegate("help", "helper") })
    config.children = {
      helper = {
        plugs = { { use = randomPlug(signals), retry = { attempts = 9 } } },
        agent = stubs.works("1h"),
      },
    }
  end
  return config, signals
end

local function checkHistory(session, received)
  local finished = {}
  for at, event in ipairs(session.history) do
    local step = event.step
    assert.equal(at, event.seq)
    assert(not (event.type == "step.started" and finished[step]), "a recorded step ran again")
    if event.type == "step.finished" and step ~= "note/keep" then
      finished[step] = true
    elseif event.type == "signal.received" then
      assert.equal(nil, received[session.id .. event.number])
      received[session.id .. event.number], received.count = true, received.count + 1
    end
  end
end

local function try(seed)
  math.randomseed(seed)
  local config, signals = randomSession()
  local made, crashAt, fault =
    {},
    {},
    { after = math.random(0, 8), times = math.random(0, 2), code = "NETWORK", subject = "make" }
  for at = 1, math.random(0, 3) do
    crashAt[at] = math.random(70)
  end
  local result = testing.simulate(config, {
    seed = seed,
    prompt = "go",
    signals = signals,
    crashAt = crashAt,
    prepare = function(host)
      return fault.times > 0 and host.fail("process.run", fault)
    end,
    mocks = {
      tasks = {
        job = { { fails = { retryable = true }, times = math.random(2) }, { returns = 1 } },
      },
      commands = {
        provider = function(call)
          made[call.argv[3]] = call.argv[2] == "make" or nil
        end,
      },
    },
  })
  local received, noted = { count = 0 }, {}
  for _, session in ipairs({ result.root, table.unpack(result.children) }) do
    session.expect({ status = "ended" })
    checkHistory(session, received)
    for _, call in ipairs((session.steps["random/note/keep"] or { calls = {} }).calls) do
      noted[#noted + 1] = call.output
    end
  end
  assert.same({}, made)
  assert.equal(#signals, received.count)
  for _, signal in ipairs(signals) do
    assert.equal(
      signal.name == "note" and signal.payload or nil,
      signal.name == "note" and table.remove(noted, 1) or nil
    )
  end
  result.host.close()
end

describe("random sessions", function()
  it("run no recorded step again, undo all, lose and double no signal, and have no gap", function()
    for seed = FIRST, FIRST + COUNT - 1 do
      local ok, failure = pcall(try, seed)
      assert(ok, ("PLUGRUN_SEED=%d: %s"):format(seed, tostring(failure)))
    end
  end)
end)
