-- codex: OpenAI's Codex, through `codex app-server`.
local Rpc = require("rpc")
local common = require("common")
local plugrun = require("plugrun")

local TOOLS = { commandExecution = true, fileChange = true, mcpToolCall = true, webSearch = true }
local STATUS_OF =
  { rateLimitExceeded = 429, serverOverloaded = 503, internalServerError = 500, unauthorized = 401 }

---`codex login status` would refuse a provider that needs no login.
---@param rpc adapters.Rpc
local function greet(rpc)
  rpc.wire.start({ "app-server" })
  rpc:must("initialize", { clientInfo = { name = "plugrun", version = "1" } })
  rpc:send({ method = "initialized" })
  local login = rpc:must("account/read", {})
  if login.requiresOpenaiAuth and not login.account then
    common.refuseLogin("run `codex login`")
  end
end

---@param request plugrun.AgentRequest
---@return table
local function settingsOf(request)
  local settings =
    { cwd = request.cwd, model = request.model, developerInstructions = request.instructions }
  for name, value in pairs(request.options) do
    settings[name] = value
  end
  if request.tools then
    settings.config = settings.config or {}
    settings.config["mcp_servers." .. common.TOOL_SERVER] = common.toolServer(request, {
      required = true,
      default_tools_approval_mode = "approve",
      tool_timeout_sec = common.LONGEST_CALL,
    })
  end
  return settings
end

---A thread that another process has open is refused too, but is not lost.
---@param rpc adapters.Rpc
---@param request plugrun.AgentRequest
---@return boolean
local function resume(rpc, request)
  local settings = settingsOf(request)
  settings.threadId, settings.excludeTurns = request.conversation, true
  local _, failure = rpc:try("thread/resume", settings)
  if failure and not Rpc.complaint(failure):find("no rollout found") then
    Rpc.raise("thread/resume", failure)
  end
  return not failure
end

---@param turn table
---@return plugrun.Error?
local function failureOf(turn)
  if turn.status == "completed" then
    return nil
  end
  local failure = turn.error or { message = "its turn was " .. tostring(turn.status) }
  local info = failure.codexErrorInfo
  local details = type(info) == "table" and select(2, next(info)) or {}
  return common.failure(failure.message, STATUS_OF[info] or details.httpStatusCode)
end

---@param item table
---@return string
local function nameOf(item)
  return item.tool and ("mcp__%s__%s"):format(item.server, item.tool) or item.type
end

---Its own sub-agents have threads of their own, of which only the tokens count.
---@param rpc adapters.Rpc
---@param threadId string
local function hearEvents(rpc, threadId)
  local wire, lastMessage, totals, hasBegun = rpc.wire, nil, {}, false
  ---@param method string
  ---@param handler fun(params: table)
  local function onOwn(method, handler)
    rpc.handlers[method] = function(params)
      if params.threadId == threadId then
        handler(params)
      end
    end
  end
  onOwn("item/agentMessage/delta", function(params)
    wire.emit("agent.text", { text = params.delta, first = params.itemId ~= lastMessage })
    lastMessage = params.itemId
  end)
  onOwn("item/started", function(params)
    local item = params.item
    if TOOLS[item.type] then
      local input = item.command or item.arguments or item.changes or item.query
      wire.emit("tool.started", { id = item.id, name = nameOf(item), input = input })
    end
  end)
  onOwn("item/completed", function(params)
    local item = params.item
    if TOOLS[item.type] then
      local output = item.aggregatedOutput or common.textOf((item.result or {}).content)
      local failed = (item.status or "completed") ~= "completed"
      wire.emit(
        "tool.finished",
        { id = item.id, name = nameOf(item), failed = failed, output = output }
      )
    elseif item.type == "agentMessage" and item.id ~= lastMessage then
      wire.emit("agent.text", { text = item.text, first = true })
    end
  end)
  onOwn("turn/started", function()
    hasBegun = true
  end)
  onOwn("turn/completed", function(params)
    common.endTurn(wire, failureOf(params.turn))
  end)
  -- `total` is the thread's over all processes, and an update may be sent again unchanged.
  rpc.handlers["thread/tokenUsage/updated"] = function(params)
    local last, total = params.tokenUsage.last, params.tokenUsage.total.totalTokens
    if total ~= totals[params.threadId] and hasBegun then
      local cached = last.cachedInputTokens or 0
      wire.emit(
        "agent.tokens",
        { input = last.inputTokens - cached, output = last.outputTokens, cached = cached }
      )
    end
    totals[params.threadId] = total
  end
  rpc.handlers["account/rateLimits/updated"] = function(params)
    local limit = params.rateLimits.primary
    if limit then
      local resetsAt = limit.resetsAt and limit.resetsAt * 1000
      wire.emit("agent.rateLimit", { usedPercent = limit.usedPercent, resetsAt = resetsAt })
    end
  end
end

---@param allowed boolean
---@return table
local function decision(allowed)
  return { decision = allowed and "accept" or "decline" }
end

---@type table<string, { tool: string, reply: fun(allowed: boolean, params: table): table }>
local REQUESTS = {
  ["item/commandExecution/requestApproval"] = { tool = "commandExecution", reply = decision },
  ["item/fileChange/requestApproval"] = { tool = "fileChange", reply = decision },
  ["item/permissions/requestApproval"] = {
    tool = "permissions",
    reply = function(allowed, params)
      return { permissions = allowed and params.permissions or {} }
    end,
  },
  ["mcpServer/elicitation/request"] = {
    tool = "mcpToolCall",
    reply = function(allowed)
      return { action = allowed and "accept" or "decline", content = {} }
    end,
  },
}

---@param rpc adapters.Rpc
---@return fun(id: any, allowed: boolean)
local function hearRequests(rpc)
  local replies = {}
  for method, kind in pairs(REQUESTS) do
    rpc.handlers[method] = function(params, id)
      replies[id] = function(allowed)
        return kind.reply(allowed, params)
      end
      local input = params.command or params.permissions or params.message or params.reason
      rpc.wire.emit("permission.requested", { id = id, tool = kind.tool, input = input })
    end
  end
  return function(id, allowed)
    rpc:send({ id = id, result = replies[id](allowed) })
    replies[id] = nil
  end
end

return plugrun.defineAdapter({
  name = "codex",
  command = { "codex" },

  probe = function(_, wire)
    greet(Rpc.new(wire))
  end,

  open = function(_, wire, request)
    local rpc, turnId = Rpc.new(wire), nil
    greet(rpc)
    local resumed = request.conversation ~= nil and resume(rpc, request)
    local threadId = resumed and request.conversation
      or rpc:must("thread/start", settingsOf(request)).thread.id
    hearEvents(rpc, threadId)
    return {
      id = threadId,
      resumed = resumed,
      receive = function(message)
        rpc:receive(message)
      end,
      prompt = function(text)
        local input = { { type = "text", text = text } }
        turnId = rpc:must(
          "turn/start",
          { threadId = threadId, input = input, effort = request.effort }
        ).turn.id
      end,
      steer = function(text)
        local input = { { type = "text", text = text } }
        return rpc:try(
          "turn/steer",
          { threadId = threadId, expectedTurnId = turnId, input = input }
        ) ~= nil
      end,
      interrupt = function()
        rpc:ask("turn/interrupt", { threadId = threadId, turnId = turnId }, function() end)
      end,
      decide = hearRequests(rpc),
    }
  end,
})
