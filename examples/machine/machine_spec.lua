local testing = require("plugrun.testing")
local machine = require("machine")

describe("machine", function()
  local inputs = { cli = "/bin/cloud" }
  local labels -- of the fake provider's machines, by id

  local function fakeProvider(host)
    labels = {}
    host.script({ "/bin/cloud", "create" }, function(call)
      local id = "vm-" .. host.random.hex(4)
      labels[id] = call.argv[3]
      return id
    end)
    host.script({ "/bin/cloud", "find" }, function(call)
      for id, label in pairs(labels) do
        if label == call.argv[3] then
          return id
        end
      end
    end)
    host.script({ "/bin/cloud", "destroy" }, function(call)
      labels[call.argv[3]] = nil
    end)
  end

  it("asks the provider nothing on resume", function()
    local harness = testing.createPlugHarness(machine, { inputs = inputs })
    fakeProvider(harness.host)
    harness.session()
    harness.session()
    assert.same({ id = next(labels) }, harness.state)
    assert.equal(2, #harness.host.calls())
  end)

  it("leaves no machine behind, wherever it crashes", function()
    testing.crashTest(machine, {
      inputs = inputs,
      prepare = fakeProvider,
      invariant = function()
        assert.same({}, labels)
      end,
    })
  end)
end)
