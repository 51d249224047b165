-- claude: Claude Code, through its stream-json input and output.
local common = require("common")
local plugrun = require("plugrun")

local STREAMS =
  { "--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json" }

---@class adapters.Claude
---@field wire plugrun.Wire
---@field unread table<string, true> the uuids of our messages that it has yet to take up
---@field tools table<string, string> names by ids
---@field counted table<string, integer> the tokens that have been told, by kind
---@field lastMessage? string

---@param wire plugrun.Wire
---@param id string
---@param request table
local function control(wire, id, request)
  wire.send({ type = "control_request", request_id = id, request = request })
end

---@param wire plugrun.Wire
---@param words string[]
---@return table? account nil if it does not know the conversation
local function greet(wire, words)
  wire.start(table.move(STREAMS, 1, #STREAMS, #words + 1, words))
  control(wire, "hello", { subtype = "initialize" })
  while true do
    local message = wire.next()
    if message.type == "control_response" then
      return (message.response.response or {}).account or {}
    elseif message.type == "result" then
      local complaint = table.concat(message.errors or {}, "; ")
      if not complaint:find("No conversation found") then
        plugrun.fail("AGENT_FAILED", complaint)
      end
      return nil
    end
  end
end

---@param account table
local function checkLogin(account)
  local isOwn = (account.apiProvider or "firstParty") == "firstParty"
  if isOwn and account.tokenSource == "none" and (account.apiKeySource or "none") == "none" then
    common.refuseLogin("run `claude`, and /login there")
  end
end

---@param claude adapters.Claude
---@param tokens table<string, integer>
local function count(claude, tokens)
  for kind, number in pairs(tokens) do
    tokens[kind] = math.max(number, 0)
    claude.counted[kind] = (claude.counted[kind] or 0) + tokens[kind]
  end
  if (tokens.input or 0) + (tokens.output or 0) > 0 then
    claude.wire.emit("agent.tokens", tokens)
  end
end

---A message comes block by block, each with what was read for it, and none with what was written.
---@param claude adapters.Claude
---@param event table
local function hearAssistant(claude, event)
  local wire, message = claude.wire, event.message
  local isFirst, usage = message.id ~= claude.lastMessage, message.usage or {}
  claude.lastMessage = message.id
  if isFirst then
    local input = (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    count(claude, { input = input, cached = usage.cache_read_input_tokens })
  end
  local isOwn = not event.parent_tool_use_id and not event.error
  for _, block in ipairs(isOwn and message.content or {}) do
    if block.type == "text" then
      wire.emit("agent.text", { text = block.text, first = true })
    elseif block.type == "tool_use" then
      claude.tools[block.id] = block.name
      wire.emit("tool.started", { id = block.id, name = block.name, input = block.input })
    end
  end
end

---@param claude adapters.Claude
---@param event table
local function hearUser(claude, event)
  claude.unread[event.uuid or ""] = nil
  local content = event.message.content
  for _, block in ipairs(type(content) == "table" and content or {}) do
    local id = block.tool_use_id
    if claude.tools[id] then
      local output = common.textOf(block.content)
      claude.wire.emit(
        "tool.finished",
        { id = id, name = claude.tools[id], failed = block.is_error == true, output = output }
      )
      claude.tools[id] = nil
    end
  end
end

---`usage` is the turn's. `is_error` may be set although the subtype is "success".
---@param claude adapters.Claude
---@param result table
local function hearResult(claude, result)
  local usage, counted = result.usage or {}, claude.counted
  local input = (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
  count(claude, {
    input = input - (counted.input or 0),
    output = usage.output_tokens,
    cached = (usage.cache_read_input_tokens or 0) - (counted.cached or 0),
  })
  claude.counted = {}
  local complaint = result.result or table.concat(result.errors or { result.subtype }, "; ")
  if result.is_error then
    common.endTurn(claude.wire, common.failure(complaint, result.api_error_status))
  elseif not next(claude.unread) then -- or a steer came too late, and is a turn of its own
    common.endTurn(claude.wire)
  end
end

---@param claude adapters.Claude
---@param event table
local function hearRequest(claude, event)
  local id, request = event.request_id, event.request
  if request.subtype ~= "can_use_tool" then
    local response = { subtype = "error", request_id = id, error = "not supported" }
    claude.wire.send({ type = "control_response", response = response })
    return
  end
  local tool = request.tool_name
  claude.wire.emit(
    "permission.requested",
    { id = id, tool = tool, input = request.input, delegates = tool == common.DELEGATE }
  )
end

---@param claude adapters.Claude
---@param event table
local function hearRateLimit(claude, event)
  local limit = event.rate_limit_info
  claude.wire.emit("agent.rateLimit", {
    usedPercent = limit.utilization and limit.utilization * 100,
    resetsAt = limit.resetsAt and limit.resetsAt * 1000,
    message = limit.status,
  })
end

local HEARERS = {
  assistant = hearAssistant,
  user = hearUser,
  result = hearResult,
  control_request = hearRequest,
  rate_limit_event = hearRateLimit,
}

---Left to itself, it may choose a mode in which it approves its own tools.
---@param request plugrun.AgentRequest
---@return string[]
local function wordsFor(request)
  local words = { "--replay-user-messages", "--permission-prompt-tool=stdio" }
  local given = " " .. table.concat(request.command, " ")
  local hasMode = given:find(" %-%-permission%-mode") or given:find(" %-%-dangerously%-skip")
  common.addFlag(words, "--permission-mode", not hasMode and "default" or nil)
  common.addFlag(words, "--model", request.model)
  common.addFlag(words, "--effort", request.effort)
  common.addFlag(words, "--append-system-prompt", request.instructions)
  if request.tools then
    local server =
      common.toolServer(request, { timeout = common.LONGEST_CALL * 1000, alwaysLoad = true })
    words[#words + 1] = "--mcp-config="
      .. plugrun.json.encode({ mcpServers = { [common.TOOL_SERVER] = server } })
  end
  return words
end

---@param ctx plugrun.Ctx
---@param wire plugrun.Wire
---@param request plugrun.AgentRequest
---@return string id
local function connect(ctx, wire, request)
  local id, words = request.conversation or common.uuid(ctx), wordsFor(request)
  common.addFlag(words, request.conversation and "--resume" or "--session-id", id)
  local account = greet(wire, words)
  if account then
    checkLogin(account)
    return id
  end
  wire.stop()
  request.conversation = nil
  return connect(ctx, wire, request)
end

return plugrun.defineAdapter({
  name = "claude",
  command = { "claude" },

  probe = function(_, wire)
    checkLogin(greet(wire, { "--no-session-persistence" }) or {})
  end,

  open = function(ctx, wire, request)
    local id = connect(ctx, wire, request)
    local claude = { wire = wire, unread = {}, tools = {}, counted = {} } ---@type adapters.Claude
    local function say(text)
      local uuid = common.uuid(ctx)
      wire.send({
        type = "user",
        uuid = uuid,
        parent_tool_use_id = plugrun.json.null,
        message = { role = "user", content = text },
      })
      return uuid
    end
    return {
      id = id,
      resumed = id == request.conversation,
      receive = function(event)
        return HEARERS[event.type] and HEARERS[event.type](claude, event)
      end,
      prompt = function(text)
        claude.unread = {}
        say(text)
      end,
      steer = function(text)
        claude.unread[say(text)] = true
        return true
      end,
      interrupt = function()
        claude.unread = {}
        control(wire, common.uuid(ctx), { subtype = "interrupt", cancel_queued = true })
      end,
      decide = function(asked, allowed)
        local answer = allowed and { behavior = "allow" }
          or { behavior = "deny", message = "Permission was denied." }
        wire.send({
          type = "control_response",
          response = { subtype = "success", request_id = asked, response = answer },
        })
      end,
    }
  end,
})
