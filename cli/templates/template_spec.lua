local testing = require("plugrun.testing")
local plug = require("template")

describe("template", function()
  it("keeps one folder until teardown", function()
    local harness = testing.createPlugHarness(plug, { inputs = { root = "/data" } })

    harness.session()
    assert.same({ path = "/data/test" }, harness.outputs)
    assert.is_true(harness.host.fs.exists("/data/test"))

    harness.teardown()
    assert.is_false(harness.host.fs.exists("/data/test"))
  end)

  it("survives a crash at any point", function()
    testing.crashTest(plug, { inputs = { root = "/data" } })
  end)
end)
