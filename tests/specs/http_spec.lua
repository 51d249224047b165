local plugrun = require("plugrun")
local testing = require("plugrun.testing")

describe("HTTP on the memory host", function()
  local URL = "https://api.test/machines"

  local function call(answer, options)
    local result
    local harness = testing.createPlugHarness(plugrun.definePlug({
      name = "client",
      onSession = function(ctx, next)
        result = ctx.host.http.json("POST", URL, options)
        next()
      end,
    }))
    harness.host.route("POST", URL, answer)
    local ok, failure = pcall(harness.session)
    return ok and result or failure.code, harness.host.requests()
  end

  it("sends and decodes JSON, and records the request", function()
    local result, requests = call({ json = { id = 7 } }, { json = { size = "s" } })
    assert.same({ id = 7 }, result)
    assert.equal('{"size":"s"}', requests[1].body)
    assert.equal("application/json", requests[1].headers["content-type"])
  end)

  it("fails with the codes of the real one", function()
    assert.equal("HTTP_404", (call({ status = 404 })))
    assert.equal("ECONNREFUSED", (call({ refused = true })))
    assert.equal("TIMEOUT", (call({ hang = true }, { timeout = "5s" })))
  end)
end)
