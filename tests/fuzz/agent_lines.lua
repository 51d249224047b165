-- A protocol's name, then all that an agent prints. Whatever that is, a failure is the agent's and
-- never a defect of ours, and the session can be torn down.
local testing = require("plugrun.testing")

local PROTOCOLS = { native = true, claude = true, codex = true, acp = true, pi = true }

return function(input)
  local protocol, output = input:match("^(%a+)\n(.*)")
  if not PROTOCOLS[protocol] then
    return
  end
  local agent = { protocol = protocol, command = { "agent" }, probe = false, permissions = "deny" }
  local runner = testing.createRunner({ agent = agent })
  runner.host.script({ "agent" }, { stdout = output, delay = "1s" })
  runner.start("s", { prompt = "go" })
  local failure = runner.wait("s").runs[1].error
  assert(
    not failure or failure.kind ~= "defect" or output:find("defect"),
    failure and failure.message
  )
  assert(runner.teardown("s").status == "ended")
end
