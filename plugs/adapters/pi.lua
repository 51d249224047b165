-- pi: the pi coding agent, in its RPC mode.
local common = require("common")
local plugrun = require("plugrun")

local DIALOGS = { select = true, confirm = true, input = true, editor = true }

---@class adapters.Pi
---@field wire plugrun.Wire
---@field sent integer
---@field failure? plugrun.Error of its latest message, which it may yet try again
---@field isSteering? boolean
---@field hasSettled? boolean while it was being steered

---@param pi adapters.Pi
---@param message table
local function hearMessageEnd(pi, message)
  local usage = message.usage
  if usage and (usage.totalTokens or 0) > 0 then
    local input = (usage.input or 0) + (usage.cacheWrite or 0)
    pi.wire.emit("agent.tokens", { input = input, output = usage.output, cached = usage.cacheRead })
  end
  local hasFailed = message.stopReason == "error" or message.stopReason == "aborted"
  pi.failure = hasFailed and common.failure(message.errorMessage or message.stopReason) or nil
end

---An extension's question has nobody to answer it, unless yes or no will do.
---@param wire plugrun.Wire
---@param request table
local function hearDialog(wire, request)
  if request.method == "confirm" then
    wire.emit(
      "permission.requested",
      { id = request.id, tool = request.title or "confirm", input = request.message }
    )
  elseif DIALOGS[request.method] then
    wire.send({ type = "extension_ui_response", id = request.id, cancelled = true })
  end
end

---`agent_end` does not end the turn: a retry or a steer may follow it.
---@param pi adapters.Pi
---@param event table
local function hear(pi, event)
  local wire, kind = pi.wire, event.type
  local part = kind == "message_update" and event.assistantMessageEvent or {}
  if part.type == "text_delta" then
    wire.emit("agent.text", { text = part.delta })
  elseif kind == "message_start" and event.message.role == "assistant" then
    wire.emit("agent.text", { text = "", first = true })
  elseif kind == "message_end" and event.message.role == "assistant" then
    hearMessageEnd(pi, event.message)
  elseif kind == "tool_execution_start" then
    wire.emit("tool.started", { id = event.toolCallId, name = event.toolName, input = event.args })
  elseif kind == "tool_execution_end" then
    local output = common.textOf((event.result or {}).content)
    wire.emit(
      "tool.finished",
      { id = event.toolCallId, name = event.toolName, failed = event.isError, output = output }
    )
  elseif kind == "extension_ui_request" then
    hearDialog(wire, event)
  elseif kind == "agent_settled" and pi.isSteering then
    pi.hasSettled = true
  elseif kind == "agent_settled" then
    common.endTurn(wire, pi.failure)
  end
end

---@param pi adapters.Pi
---@param command table
---@return table? data
---@return string? complaint
local function try(pi, command)
  pi.sent = pi.sent + 1
  command.id = tostring(pi.sent)
  pi.wire.send(command)
  while true do
    local message = pi.wire.next()
    if message.type == "response" and message.id == command.id then
      return message.success and (message.data or {}) or nil, message.error
    end
    hear(pi, message)
  end
end

---@param pi adapters.Pi
---@param command table
---@return table data
local function must(pi, command)
  local data, complaint = try(pi, command)
  if not data then
    plugrun.fail("AGENT_FAILED", ("it refused %s: %s"):format(command.type, complaint))
  end
  return data --[[@as table]]
end

---@param wire plugrun.Wire
---@param request plugrun.AgentRequest
---@param words string[]
---@return adapters.Pi
---@return table state
local function greet(wire, request, words)
  common.addFlag(words, "--mode", "rpc")
  common.addFlag(words, "--model", request.model)
  common.addFlag(words, "--thinking", request.effort)
  wire.start(words)
  local pi = { wire = wire, sent = 0 }
  local state = must(pi, { type = "get_state" })
  for _, model in ipairs(must(pi, { type = "get_available_models" }).models) do
    if state.model and model.provider == state.model.provider then
      return pi, state
    end
  end
  common.refuseLogin("run `pi`, and /login there")
  return pi, state
end

---As an extension, since its own settings are the user's. It would give a call up after a minute.
---@param ctx plugrun.Ctx
---@param request plugrun.AgentRequest
---@return string path
local function writeExtension(ctx, request)
  local path, encode = ctx.privateDir() .. "/tools.js", plugrun.json.encode
  local server = common.toolServer(request, { exposure = "direct", timeout = common.LONGEST_CALL })
  local source = "export default (pi) => { pi.registerMcpServer(%s, %s); };\n"
  ctx.host.fs.writeFile(path, source:format(encode(common.TOOL_SERVER), encode(server)))
  return path
end

---As a prompt, since a plain steer that comes just too late would wait for ever.
---@param pi adapters.Pi
---@param text string
---@return boolean
local function steer(pi, text)
  pi.isSteering, pi.hasSettled = true, false
  local taken = try(pi, { type = "prompt", message = text, streamingBehavior = "steer" })
  pi.isSteering = false
  if pi.hasSettled and not (taken and taken.disposition == "started") then
    common.endTurn(pi.wire, pi.failure)
  end
  return taken ~= nil
end

return plugrun.defineAdapter({
  name = "pi",
  command = { "pi" },

  probe = function(_, wire, request)
    greet(wire, request, { "--no-session" })
  end,

  open = function(ctx, wire, request)
    local id = request.conversation or common.uuid(ctx)
    local words = { "--session-id", id }
    common.addFlag(words, "--append-system-prompt", request.instructions)
    common.addFlag(words, "--extension", request.tools and writeExtension(ctx, request))
    local pi, state = greet(wire, request, words)
    return {
      id = id,
      resumed = state.messageCount > 0, -- for an id that it does not know, it just begins anew
      receive = function(event)
        hear(pi, event)
      end,
      prompt = function(text)
        pi.failure = nil
        if must(pi, { type = "prompt", message = text }).disposition == "handled" then
          common.endTurn(wire)
        end
      end,
      steer = function(text)
        return steer(pi, text)
      end,
      interrupt = function()
        wire.send({ type = "clear_queue" })
        wire.send({ type = "abort" })
      end,
      decide = function(dialog, allowed)
        wire.send({ type = "extension_ui_response", id = dialog, confirmed = allowed })
      end,
    }
  end,
})
