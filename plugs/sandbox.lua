-- sandbox: bubblewrap around the agent and inner plugs' commands. They see the machine read-only,
-- without plugrun's store and other sessions' folders.
local plugrun = require("plugrun")
local s = plugrun.schema

-- Where agents keep their settings and logins, under the home folder. The first is made if need be.
local SETTINGS = {
  claude = { ".claude", ".claude.json", ".config/claude" },
  codex = { ".codex" },
  gemini = { ".gemini" },
  opencode = { ".local/share/opencode", ".config/opencode", ".local/state/opencode" },
  pi = { ".pi" },
}
local CACHES = { ".cache", ".npm" }

-- What in a repository would let a commit's author run code outside, or touch others' work.
local GUARDED_IN_GIT =
  { "config", "hooks", "modules", "worktrees", "refs/plugrun", "HEAD", "index" }

-- bubblewrap would die of the signals that are meant for the agent, and fail on a folder that has
-- gone since, which a teardown may meet.
local LAUNCHER = [[
trap '' INT QUIT TERM
for word; do
  shift
  case $word in
  --plugrun-hide=*) if [ -d "${word#*=}" ]; then set -- "$@" --tmpfs "${word#*=}"; fi ;;
  *) set -- "$@" "$word" ;;
  esac
done
exec bwrap "$@"]]

---@alias sandbox.Mounts table<string, "write"|"read"|"hide"|"blank"> by path

---@param path string
---@return string
local function parentOf(path)
  return path:match("^(.+)/[^/]*$") or "/"
end

---@param path string
---@param folder string
---@return boolean
local function isWithin(path, folder)
  return folder == "/" or (path .. "/"):sub(1, #folder + 1) == folder .. "/"
end

---The checkout that the agent's folder is in, or else that folder.
---@param ctx plugrun.Ctx
---@return string
local function ownFolder(ctx)
  local cwd = ctx.agent.cwd
  for _, outputs in pairs(ctx.outputs) do
    if outputs.repository and type(outputs.path) == "string" and isWithin(cwd, outputs.path) then
      return outputs.path
    end
  end
  return cwd
end

---@param ctx plugrun.Ctx
---@param mounts sandbox.Mounts
---@param folder string
local function allowCommits(ctx, mounts, folder)
  local fs, link = ctx.host.fs, folder .. "/.git"
  if not fs.exists(link) then
    return
  elseif fs.stat(link).type == "directory" then
    mounts[link .. "/config"], mounts[link .. "/hooks"] = "read", "read"
    return
  end
  local own = fs.readFile(link):match("^gitdir: (/.-/worktrees/[^/\n]+)")
  if own then
    local repository = parentOf(parentOf(own))
    mounts[repository], mounts[own] = "write", "write"
    mounts[link], mounts[own .. "/commondir"], mounts[own .. "/gitdir"] = "read", "read", "read"
    for _, name in ipairs(GUARDED_IN_GIT) do
      mounts[repository .. "/" .. name] = "read"
    end
  end
end

---@param ctx plugrun.Ctx
---@param mounts sandbox.Mounts
---@param home string
local function allowSettings(ctx, mounts, home)
  local program = ctx.agent.command and tostring(ctx.agent.command[1]):match("[^/]*$")
  for agent, names in pairs(SETTINGS) do
    if agent == program and not ctx.host.fs.exists(home .. "/" .. names[1]) then
      ctx.host.fs.mkdir(home .. "/" .. names[1], { recursive = true, mode = "700" })
    end
    for _, name in ipairs(names) do
      mounts[home .. "/" .. name] = "write"
    end
  end
  for _, name in ipairs(CACHES) do
    mounts[home .. "/" .. name] = "write"
  end
end

---Hiding the folder that sessions' folders are in also hides those that come later.
---@param ctx plugrun.Ctx
---@param mounts sandbox.Mounts
---@param own string
---@param needed string[] folders that must stay in sight
local function hideOthers(ctx, mounts, own, needed)
  local offLimits = ctx.offLimits()
  table.insert(offLimits.sessions, own)
  for _, folder in ipairs(offLimits.sessions) do
    local hidden = parentOf(folder)
    for _, each in ipairs(needed) do
      hidden = isWithin(each, hidden) and folder or hidden
    end
    mounts[hidden] = "hide"
  end
  for _, path in ipairs(offLimits.store) do
    mounts[path] = ctx.host.fs.stat(path, { follow = true }).type == "file" and "blank" or "hide"
  end
end

---@param ctx plugrun.Ctx
---@return sandbox.Mounts
local function chooseMounts(ctx)
  local own, home = ownFolder(ctx), ctx.agent.env.HOME --[[@as string?]]
  local needed = { ctx.session.project, home }
  for folder in tostring(ctx.agent.env.PATH or ""):gmatch("[^:]+") do
    needed[#needed + 1] = folder
  end
  local mounts = { ["/tmp"] = "hide", ["/run/user"] = "hide" }
  for _, folder in ipairs(needed) do
    mounts[folder] = mounts[folder] or isWithin(folder, "/tmp") and "read" or nil
  end
  hideOthers(ctx, mounts, own, needed)
  if home then
    allowSettings(ctx, mounts, home)
  end
  mounts[own], mounts[parentOf(parentOf(ctx.privateDir()))] = "write", "write"
  allowCommits(ctx, mounts, own)
  for _, path in ipairs(ctx.inputs.writable) do
    mounts[path] = "write"
  end
  return mounts
end

---@param ctx plugrun.Ctx
---@return string[]
local function wrapper(ctx)
  local mounts, paths = chooseMounts(ctx), {}
  for path in pairs(mounts) do
    paths[#paths + 1] = path
  end
  table.sort(paths) -- so that each is mounted before what is inside it
  local words = { "sh", "-c", LAUNCHER, "sandbox", "--ro-bind", "/", "/", "--dev", "/dev" }
  ---@param ... string
  local function add(...)
    table.move({ ... }, 1, select("#", ...), #words + 1, words)
  end
  add("--unshare-pid", "--proc", "/proc", "--cap-drop", "ALL")
  if not ctx.inputs.network then
    add("--unshare-net")
  end
  for _, path in ipairs(paths) do
    if mounts[path] == "hide" then
      add("--plugrun-hide=" .. path)
    elseif mounts[path] == "blank" then
      add("--ro-bind", "/dev/null", path)
    else
      add(mounts[path] == "write" and "--bind-try" or "--ro-bind-try", path, path)
    end
  end
  add("--", "env", "--default-signal=INT,QUIT,TERM", "--")
  return words
end

return plugrun.definePlug({
  name = "sandbox",
  description = "Bubblewrap around the agent: it can write only its own folder.",
  inputs = s.object({
    writable = s.array(s.path(), { default = {}, description = "More that it may write." }),
    network = s.boolean({
      default = true,
      description = "Without it, not even this machine's ports.",
    }),
  }),

  onSession = function(ctx, next)
    ctx.agent.wrap(wrapper(ctx))
    local trial = ctx.host.process.run({ "true" }, { asAgent = true })
    if trial.code == 127 and trial.stderr:find("bwrap: not found") then
      plugrun.fail("ENOENT", "bwrap is not installed; on Debian and Ubuntu it is in bubblewrap")
    elseif trial.code ~= 0 then
      plugrun.fail(
        "SANDBOX_FAILED",
        "the sandbox cannot be made here: " .. trial.stderr:gsub("%s+$", "")
      )
    end
    next()
  end,
})
