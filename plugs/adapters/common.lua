-- What the built-in adapters share.
local plugrun = require("plugrun")

local common = {}

common.TOOL_SERVER = "plugrun"
common.DELEGATE = "mcp__plugrun__delegate" -- as most agents name it
common.LONGEST_CALL = 24 * 24 * 60 * 60 -- seconds, just within what a timer of Node's holds

local NETWORK_WORDS = { "connection", "fetch failed", "timed out", "overloaded", "disconnected" }

---A provider's refusal, with a code that gives it the right kind.
---@param message string
---@param status integer? of HTTP; by default, what the message has
---@return plugrun.Error
function common.failure(message, status)
  status = status
    or tonumber(message:match("^(%d%d%d)%f[%D]") or message:match("status:? (%d%d%d)%f[%D]"))
  local code = "AGENT_FAILED"
  for _, word in ipairs(NETWORK_WORDS) do
    code = not status and message:lower():find(word, 1, true) and "NETWORK" or code
  end
  if status == 401 then
    code = "NOT_LOGGED_IN"
  elseif status and (status == 408 or status == 429 or status >= 500) then
    code = "HTTP_" .. status
  end
  return { code = code, message = message }
end

---@param wire plugrun.Wire
---@param failure plugrun.Error?
function common.endTurn(wire, failure)
  if failure and failure.code == "HTTP_429" then
    wire.emit("agent.rateLimit", { usedPercent = 100, message = failure.message })
  end
  wire.emit("agent.idle", { error = failure })
end

---@param how string to log in
function common.refuseLogin(how)
  plugrun.fail("NOT_LOGGED_IN", "it is not logged in; " .. how)
end

---@param ctx plugrun.Ctx
---@return string
function common.uuid(ctx)
  local hex = ctx.host.random.hex
  return ("%s-%s-4%s-8%s-%s"):format(hex(4), hex(2), hex(2):sub(2), hex(2):sub(2), hex(6))
end

---Adds a flag and its value to a command line, if there is a value.
---@param words string[]
---@param flag string
---@param value string?
function common.addFlag(words, flag, value)
  if value then
    words[#words + 1] = flag
    words[#words + 1] = value
  end
end

---@param request plugrun.AgentRequest
---@param settings table what else the agent is to know of the server
---@return table
function common.toolServer(request, settings)
  settings.command, settings.args = request.tools[1], { table.unpack(request.tools, 2) }
  return settings
end

---@param content string|{ text: string? }[]|nil
---@return string?
function common.textOf(content)
  if type(content) ~= "table" then
    return content
  end
  local parts = {}
  for _, part in ipairs(content) do
    parts[#parts + 1] = part.text
  end
  return table.concat(parts, "\n")
end

return common
