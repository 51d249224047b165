local testing = require("plugrun.testing")
local approval = require("approval")

describe("approval", function()
  local config = { plugs = { { use = approval, with = { cli = "/bin/cloud" } } } }
  local mocks = {
    commands = {
      ["/bin/cloud"] = { returns = "" },
      ["/bin/cloud create"] = { returns = "vm-1" },
    },
  }

  it("keeps the machine once it is approved", function()
    local signals = { { name = "approval", payload = { approved = true }, after = "2d" } }
    testing.simulate(config, { mocks = mocks, signals = signals, teardown = false }).expect({
      status = "paused",
      outputs = { approval = { machine = "vm-1" } },
      steps = { provision = { attempts = 1, undone = false } },
    })
  end)

  it("destroys it after three days with no answer", function()
    local result = testing.simulate(config, { mocks = mocks, teardown = false })
    result.expect({ status = "ended", steps = { provision = { undone = true } } })
    assert.equal(3 * 24 * 3600 * 1000, result.time)
  end)

  it("leaves no machine behind, wherever it crashes", function()
    local machines
    testing.crashTest(approval, {
      inputs = { cli = "/bin/cloud" },
      prepare = function(host)
        machines = {}
        host.script({ "/bin/cloud" }, function(call)
          local verb, key = call.argv[2], call.argv[3]
          machines[key] = verb == "create" and key or verb == "find" and machines[key] or nil
          return machines[key]
        end)
        testing.mock(host, { signals = { approval = { returns = { approved = true } } } })
      end,
      invariant = function()
        assert.same({}, machines)
      end,
    })
  end)
end)
