-- Running git, the same way whatever the user's settings and environment are.
local plugrun = require("plugrun")

---@class worktree.Git
---@field ctx plugrun.Ctx
---@field flags string[] before each subcommand
---@field env table<string, string|false>
local Git = {}
Git.__index = Git

---A git hook or alias that runs plugrun has these set, for a repository of its own.
Git.INHERITED = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX" }

local SETTINGS =
  { "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false" }

local LOCK_PATIENCE = 2000 -- ms

-- These are quick, and take locks of the whole repository that a signal could leave behind.
local MUST_FINISH = { branch = true, ["update-ref"] = true }

---@param ... string[]
---@return string[]
function Git.joined(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

---@param ctx plugrun.Ctx
---@param ... string flags
---@return worktree.Git
function Git.new(ctx, ...)
  ---@type string[], table<string, string|false>
  local flags, env = {}, { LC_ALL = "C", GIT_TERMINAL_PROMPT = "0" }
  for _, name in ipairs(Git.INHERITED) do
    env[name] = false
  end
  for _, setting in ipairs(SETTINGS) do
    flags = Git.joined(flags, { "-c", setting })
  end
  return setmetatable({ ctx = ctx, flags = Git.joined(flags, { ... }), env = env }, Git)
end

---@param flags string[]
---@param env table<string, string|false>?
---@return worktree.Git
function Git:with(flags, env)
  local merged = {}
  for _, each in ipairs({ self.env, env }) do
    for name, value in pairs(each) do
      merged[name] = value
    end
  end
  return setmetatable({ ctx = self.ctx, flags = Git.joined(self.flags, flags), env = merged }, Git)
end

---@param words string[]
---@param input string?
---@return plugrun.Result
function Git:run(words, input)
  local command = Git.joined({ "git" }, self.flags, words)
  local ok, result = pcall(
    self.ctx.host.process.run,
    command,
    { cwd = "/", env = self.env, input = input, finishes = MUST_FINISH[words[1]] }
  )
  if not ok and result.code == "ENOENT" then
    plugrun.fail("ENOENT", "git is not installed")
  end
  return ok and result or error(result)
end

---@param words string[]
---@return plugrun.Process
function Git:spawn(words)
  local command = Git.joined({ "git" }, self.flags, words)
  return self.ctx.host.process.spawn(command, { cwd = "/", env = self.env })
end

---@param words string[]
---@param input string?
---@return string? output nil if it failed
function Git:try(words, input)
  local result = self:run(words, input)
  return result.code == 0 and (result.stdout:gsub("\n$", "")) or nil
end

---@param result plugrun.Result
---@return string
function Git.complaint(result)
  return result.stderr:sub(-2000):match("^%s*(.*%S)")
    or ("it ended with %s"):format(result.code or result.signal)
end

---@param words string[]
---@param input string?
---@return string output
function Git:must(words, input)
  local result = self:run(words, input)
  -- git can catch another git in the middle of registering a worktree.
  if result.code ~= 0 and result.stderr:find("failed to read .*commondir") then
    self.ctx.host.clock.sleep("50ms")
    result = self:run(words, input)
  end
  if result.code ~= 0 then
    plugrun.fail("GIT_FAILED", ("git %s: %s"):format(words[1], Git.complaint(result)))
  end
  return (result.stdout:gsub("\n$", ""))
end

---@param revision string
---@return string? commit
function Git:commit(revision)
  return self:try({
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    revision .. "^{commit}",
  })
end

---@param ancestor string
---@param of string
---@return boolean
function Git:isAncestor(ancestor, of)
  return ancestor == of or self:try({ "merge-base", "--is-ancestor", ancestor, of }) ~= nil
end

---A git that is killed can leave its lock behind, where a living one holds it for a moment only.
---@param ctx plugrun.Ctx
---@param repository string
---@param ref string that only this session writes
function Git.clearStaleLock(ctx, repository, ref)
  local fs, lock = ctx.host.fs, ("%s/%s.lock"):format(repository, ref)
  local deadline = ctx.host.clock.now() + LOCK_PATIENCE
  while fs.exists(lock) do
    if ctx.host.clock.now() >= deadline then
      fs.rm(lock, { force = true })
    end
    ctx.host.clock.sleep("20ms")
  end
end

---Git's own locks make a second writer fail rather than wait, so sessions take turns.
---@param ctx plugrun.Ctx
---@param repository string
---@param action fun(): ...
---@return any ...
function Git.inTurn(ctx, repository, action)
  return ctx.host.lock.with("git " .. repository, action)
end

return Git
