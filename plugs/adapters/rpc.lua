-- JSON-RPC over a wire. Both sides number their requests, so only `method` tells one from a reply.
local plugrun = require("plugrun")

local NO_SUCH_METHOD = -32601

---@class adapters.RpcError
---@field code integer
---@field message string
---@field data? { details: string? }

---@class adapters.Rpc
---@field wire plugrun.Wire
---@field handlers table<string, fun(params: table, id: any)> by method
---@field awaited table<integer, fun(result: table?, failure: adapters.RpcError?)>
---@field sent integer
local Rpc = {}
Rpc.__index = Rpc

---@param wire plugrun.Wire
---@return adapters.Rpc
function Rpc.new(wire)
  return setmetatable({ wire = wire, handlers = {}, awaited = {}, sent = 0 }, Rpc)
end

---@param message table
function Rpc:send(message)
  message.jsonrpc = "2.0"
  self.wire.send(message)
end

---@param message table
function Rpc:receive(message)
  local handler = self.handlers[message.method]
  if handler then
    handler(message.params or {}, message.id)
  elseif message.method and message.id then
    self:send({ id = message.id, error = { code = NO_SUCH_METHOD, message = "not supported" } })
  elseif not message.method and self.awaited[message.id] then
    local onReply = self.awaited[message.id]
    self.awaited[message.id] = nil
    onReply(not message.error and (message.result or {}) or nil, message.error)
  end
end

---@param method string
---@param params table
---@param onReply fun(result: table?, failure: adapters.RpcError?)
function Rpc:ask(method, params, onReply)
  self.sent = self.sent + 1
  self.awaited[self.sent] = onReply
  self:send({ id = self.sent, method = method, params = params })
end

---Receives whatever else comes meanwhile.
---@param method string
---@param params table
---@return table? result
---@return adapters.RpcError? failure
function Rpc:try(method, params)
  local result, failure
  self:ask(method, params, function(...)
    result, failure = ...
  end)
  while not (result or failure) do
    self:receive(self.wire.next())
  end
  return result, failure
end

---@param failure adapters.RpcError
---@return string
function Rpc.complaint(failure)
  local details = type(failure.data) == "table" and failure.data.details
  return tostring(failure.message) .. (details and ": " .. tostring(details) or "")
end

---@param method string
---@param failure adapters.RpcError
function Rpc.raise(method, failure)
  plugrun.fail("AGENT_FAILED", ("it refused %s: %s"):format(method, Rpc.complaint(failure)))
end

---@param method string
---@param params table
---@return table result
function Rpc:must(method, params)
  local result, failure = self:try(method, params)
  if failure then
    Rpc.raise(method, failure)
  end
  return result --[[@as table]]
end

return Rpc
