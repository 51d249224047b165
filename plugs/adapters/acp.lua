-- acp: the Agent Client Protocol, version 1.
local Rpc = require("rpc")
local common = require("common")
local plugrun = require("plugrun")

local NEEDS_LOGIN = -32000
local HOW_TO_LOG_IN = "run it by itself, and log in there"

---@param rpc adapters.Rpc
---@return table hello
local function greet(rpc)
  rpc.wire.start()
  -- Without `notices`, warnings come as part of the answer.
  local hello = rpc:must(
    "initialize",
    { protocolVersion = 1, clientCapabilities = { session = { notices = {} } } }
  )
  if hello.protocolVersion ~= 1 then
    local message = ("it speaks version %s of ACP, and plugrun version 1"):format(
      hello.protocolVersion
    )
    plugrun.fail({ code = "AGENT_PROTOCOL", kind = "capability", message = message })
  end
  hello.agentCapabilities = hello.agentCapabilities or {}
  if (hello.agentCapabilities.auth or {}).status then
    hello.login = (rpc:try("auth/status", {}) or {}).state
  end
  if hello.login == "unauthenticated" then
    common.refuseLogin(HOW_TO_LOG_IN)
  end
  return hello
end

---@param request plugrun.AgentRequest
---@param sessionId string?
---@return table
local function placeOf(request, sessionId)
  local servers = plugrun.json.array()
  servers[1] = request.tools
    and common.toolServer(request, { name = common.TOOL_SERVER, env = plugrun.json.array() })
  return { sessionId = sessionId, cwd = request.cwd, mcpServers = servers }
end

---@param rpc adapters.Rpc
---@param request plugrun.AgentRequest
---@return table session
local function begin(rpc, request)
  local session, failure = rpc:try("session/new", placeOf(request))
  if failure and failure.code == NEEDS_LOGIN then
    common.refuseLogin(HOW_TO_LOG_IN)
  elseif failure then
    Rpc.raise("session/new", failure)
  elseif type(session) ~= "table" or type(session.sessionId) ~= "string" then
    plugrun.fail("AGENT_PROTOCOL", "session/new: its answer has no sessionId")
  end
  return session --[[@as table]]
end

---@param hello table
---@return string? method
local function wayToResume(hello)
  local can = hello.agentCapabilities
  return (can.sessionCapabilities or {}).resume and "session/resume"
    or can.loadSession and "session/load"
    or nil
end

---No handler is set yet, so the history that it may replay is not told twice.
---@param rpc adapters.Rpc
---@param method string
---@param request plugrun.AgentRequest
---@return table? session
local function resume(rpc, method, request)
  local session, failure = rpc:try(method, placeOf(request, request.conversation))
  if failure and (failure.code == NEEDS_LOGIN or Rpc.complaint(failure):find("active writer")) then
    Rpc.raise(method, failure) -- the conversation is not lost, and must not be given up
  end
  return session
end

---@param rpc adapters.Rpc
---@param sessionId string
---@param session table
---@param name string an option's id or category
---@param value any
local function choose(rpc, sessionId, session, name, value)
  for _, option in ipairs(session.configOptions or {}) do
    if option.category == name or option.id == name then
      local params = { sessionId = sessionId, configId = option.id, value = value }
      session.configOptions = rpc:must("session/set_config_option", params).configOptions
        or session.configOptions
      return
    end
  end
  if name == "model" and session.models then
    rpc:must("session/set_model", { sessionId = sessionId, modelId = value })
    return
  end
  local message = ('it has no setting "%s"'):format(name == "thought_level" and "effort" or name)
  plugrun.fail({ code = "AGENT_FAILED", kind = "capability", message = message })
end

---@param rpc adapters.Rpc
---@param sessionId string
---@param session table
---@param request plugrun.AgentRequest
local function configure(rpc, sessionId, session, request)
  if request.model then
    choose(rpc, sessionId, session, "model", request.model)
  end
  if request.effort then
    choose(rpc, sessionId, session, "thought_level", request.effort)
  end
  for name, value in pairs(request.options) do
    choose(rpc, sessionId, session, name, value)
  end
end

---@class adapters.AcpTurn
---@field tools table<string, table> by their ids
---@field asked table<any, table[]> the options of each request for permission
---@field messageId? string
---@field complaint? string set once the agent has shown that its next words are an error
---@field isCancelled? boolean

---@param tool table
---@return string
local function nameOf(tool)
  return tool.name or tool.kind or "tool"
end

---@param wire plugrun.Wire
---@param turn adapters.AcpTurn
---@param update table
local function hearTool(wire, turn, update)
  local id = update.toolCallId
  local tool = turn.tools[id]
  if not tool and update.sessionUpdate == "tool_call" then
    tool, turn.tools[id] = update, update
    wire.emit("tool.started", { id = id, name = nameOf(tool), input = tool.rawInput or tool.title })
  end
  if tool and (update.status == "completed" or update.status == "failed") then
    turn.tools[id] = nil
    local failed = update.status == "failed"
    wire.emit(
      "tool.finished",
      { id = id, name = nameOf(tool), failed = failed, output = update.rawOutput }
    )
  end
end

---`usage_update` is left out: it says how full the context is, not what was spent.
---@param wire plugrun.Wire
---@param turn adapters.AcpTurn
---@param update table
local function hearUpdate(wire, turn, update)
  local kind, codex = update.sessionUpdate, (update._meta or {}).codex
  local text = kind == "agent_message_chunk" and update.content.text
  if text and turn.complaint then
    turn.complaint = turn.complaint .. text
  elseif text then
    wire.emit("agent.text", { text = text, first = update.messageId ~= turn.messageId })
    turn.messageId = update.messageId
  elseif kind == "tool_call" or kind == "tool_call_update" then
    hearTool(wire, turn, update)
  elseif codex and (codex.threadStatus or {}).type == "systemError" then
    turn.complaint = turn.complaint or "" -- and it will still call the turn a success
  end
end

---@param wire plugrun.Wire
---@param turn adapters.AcpTurn
---@param params table
---@param id any
local function hearRequest(wire, turn, params, id)
  local asked = params.toolCall or {}
  local tool = turn.tools[asked.toolCallId] or asked
  local input = asked.rawInput or tool.rawInput
  local isOurs = type(input) == "table"
    and input.server == common.TOOL_SERVER
    and (params._meta or {}).is_mcp_tool_approval
  turn.asked[id] = params.options or {}
  wire.emit("permission.requested", {
    id = id,
    tool = nameOf(tool),
    input = input or tool.title,
    delegates = isOurs == true or tool.name == common.DELEGATE,
  })
end

---@param turn adapters.AcpTurn
---@param reply table?
---@param refusal adapters.RpcError?
---@return plugrun.Error?
local function failureOf(turn, reply, refusal)
  if refusal and Rpc.complaint(refusal):find("thread not found") then -- after it had agreed to resume
    return { code = "CONVERSATION_LOST", message = Rpc.complaint(refusal) }
  elseif refusal then
    local status = refusal.code == NEEDS_LOGIN and 401
      or (refusal.code or 0) > 0 and refusal.code
      or nil
    return common.failure(Rpc.complaint(refusal), status)
  elseif turn.complaint then
    return common.failure(turn.complaint:match("^%s*(.*%S)") or "it failed")
  elseif reply and reply.stopReason ~= "end_turn" then
    return { code = "AGENT_FAILED", message = "its turn ended with " .. tostring(reply.stopReason) }
  end
  return nil
end

---@param options table[]
---@param kind string
---@return table
local function outcomeFor(options, kind)
  for _, option in ipairs(options) do
    if option.kind == kind then
      return { outcome = "selected", optionId = option.optionId }
    end
  end
  return { outcome = "cancelled" } -- never "always", which would outlast this one answer
end

---@param ... string?
---@return table[]
local function blocksOf(...)
  local blocks = {}
  for i = 1, select("#", ...) do
    local text = select(i, ...)
    blocks[#blocks + 1] = text and { type = "text", text = text }
  end
  return blocks
end

---@param rpc adapters.Rpc
---@param sessionId string
---@param canSteer boolean
---@param instructions string?
---@return plugrun.Conversation
local function converse(rpc, sessionId, canSteer, instructions)
  local wire = rpc.wire
  local turn = { tools = {}, asked = {} } ---@type adapters.AcpTurn
  rpc.handlers["session/update"] = function(params)
    hearUpdate(wire, turn, params.update)
  end
  rpc.handlers["session/request_permission"] = function(params, id)
    hearRequest(wire, turn, params, id)
  end
  rpc.handlers["quota/status_update"] = function(params)
    local meter = (((params.pools or {})[1] or {}).meters or {})[1]
    if meter then
      wire.emit("agent.rateLimit", { usedPercent = meter.usedPercent, resetsAt = meter.resetsAt })
    end
  end

  return {
    receive = function(message)
      rpc:receive(message)
    end,
    prompt = function(text)
      turn = { tools = {}, asked = {} }
      local params = { sessionId = sessionId, prompt = blocksOf(instructions, text) }
      instructions = nil
      rpc:ask("session/prompt", params, function(reply, refusal)
        local usage = reply and reply.usage
        if usage then
          local input = (usage.inputTokens or 0) + (usage.cachedWriteTokens or 0)
          wire.emit(
            "agent.tokens",
            { input = input, output = usage.outputTokens, cached = usage.cachedReadTokens }
          )
        end
        common.endTurn(wire, failureOf(turn, reply, refusal))
      end)
    end,
    -- Never as a second prompt, which makes some agents give up the first.
    steer = function(text)
      local params = { sessionId = sessionId, prompt = blocksOf(text) }
      params._meta = { steering = { idleBehavior = "promptRequired" } }
      return canSteer and (rpc:try("_session/steering", params) or {}).outcome == "injected"
    end,
    interrupt = function()
      turn.isCancelled = true
      rpc:send({ method = "session/cancel", params = { sessionId = sessionId } })
    end,
    decide = function(id, allowed)
      local options = not turn.isCancelled and turn.asked[id] or {}
      rpc:send({
        id = id,
        result = { outcome = outcomeFor(options, allowed and "allow_once" or "reject_once") },
      })
    end,
  }
end

return plugrun.defineAdapter({
  name = "acp",

  probe = function(_, wire, request)
    local rpc = Rpc.new(wire)
    if not greet(rpc).login then
      begin(rpc, request)
    end
  end,

  open = function(_, wire, request)
    local rpc = Rpc.new(wire)
    local hello = greet(rpc)
    local method = wayToResume(hello)
    local resumed = method and request.conversation and resume(rpc, method, request)
    local session = resumed or begin(rpc, request)
    local id = resumed and request.conversation or session.sessionId
    configure(rpc, id, session, request)
    local canSteer = ((hello._meta or {}).steering or {}).supported == true
    local conversation = converse(rpc, id, canSteer, not resumed and request.instructions or nil)
    conversation.id, conversation.resumed, conversation.canResume =
      id, resumed ~= nil, method ~= nil
    return conversation
  end,
})
