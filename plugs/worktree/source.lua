-- The repository that a session works from: one on this machine, or a mirror of a remote one.
local Git = require("worktree.git")
local plugrun = require("plugrun")

local source = {}

source.REMOTE_HEAD = "refs/mirror/HEAD"

-- The token reaches git's helper through the environment, and so no command line or file.
local HELPER = '!f() { test "$1" = get && '
  .. 'printf "username=x-access-token\\npassword=%s\\n" "$PLUGRUN_GIT_TOKEN"; }; f'

---@param ctx plugrun.Ctx
---@param path string
---@return string
local function absolute(ctx, path)
  path = path:gsub("^~/", function()
    return (ctx.host.env.get("HOME") or "~") .. "/"
  end)
  return path:find("^/") and path or ctx.session.project .. "/" .. path
end

---@param ctx plugrun.Ctx
---@param name string
---@return string? url nil for a path
local function asUrl(ctx, name)
  if name:find("^%w[%w+.-]*://") or name:find("^%w[%w._@-]*:") then
    return name
  elseif name:find("^%w[%w_-]*/[%w._-]+$") and not ctx.host.fs.exists(name) then
    return "https://github.com/" .. name:gsub("%.git$", "") .. ".git"
  end
end

---Lets `git` reach the remote: from where the config says, and with its credential.
---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param url string?
---@return worktree.Git
function source.online(ctx, git, url)
  local from, credential = ctx.inputs.fetchFrom, ctx.inputs.credential
  if url and from then
    git = git:with({
      "-c",
      ("url.%s.insteadOf=%s"):format(asUrl(ctx, from) or absolute(ctx, from), url),
    })
  end
  if not credential then
    return git
  end
  local result = ctx.host.process.run(credential, { terminal = true })
  local token = result.stdout:match("%S+")
  if result.code ~= 0 or not token then
    plugrun.fail(
      "SECRET_UNAVAILABLE",
      "the credential's command gave no token: " .. Git.complaint(result)
    )
  end
  -- Only for the repository's own server, not for wherever a submodule points.
  local server = (url and (from or url) or ""):match("^https?://[^/]+")
  local key = server and "credential." .. server .. ".helper" or "credential.helper"
  return git:with({ "-c", key .. "=", "-c", key .. "=" .. HELPER }, {
    PLUGRUN_GIT_TOKEN = ctx.secret(token --[[@as string]]),
  })
end

---Where a first fetch goes, until it is whole.
---@param ctx plugrun.Ctx
---@return string
function source.draft(ctx)
  return ctx.sharedDir() .. "/new-" .. ctx.resourceName()
end

---@param ctx plugrun.Ctx
---@param mirror string
---@param url string
---@return plugrun.Result
local function fetch(ctx, mirror, url)
  local refs = {
    "+refs/heads/*:refs/remotes/origin/*",
    "+refs/tags/*:refs/mirror/tags/*", -- apart, or pruning would take those that sessions made
    not ctx.inputs.base and "+HEAD:" .. source.REMOTE_HEAD or nil,
  }
  local git = source.online(ctx, Git.new(ctx, "--git-dir", mirror), url)
  return git:run(Git.joined({ "fetch", "--quiet", "--prune", "origin" }, refs))
end

---@param ctx plugrun.Ctx
---@param mirror string
---@param url string
local function refresh(ctx, mirror, url)
  local fs = ctx.host.fs
  if fs.exists(mirror) then
    local result = fetch(ctx, mirror, url)
    if result.code ~= 0 then
      ctx.log.warn("going on with what was last fetched of", url .. ":", Git.complaint(result))
    end
    return
  end
  local draft = source.draft(ctx)
  fs.rm(draft, { recursive = true, force = true })
  fs.mkdir(draft)
  Git.new(ctx):must({ "init", "--quiet", "--bare", draft })
  Git.new(ctx, "--git-dir", draft):must({ "remote", "add", "origin", url })
  local result = fetch(ctx, draft, url)
  if result.code ~= 0 then
    plugrun.fail("GIT_FAILED", ("cannot fetch %s: %s"):format(url, Git.complaint(result)))
  end
  fs.rename(draft, mirror)
end

---@class worktree.Source
---@field repository string its git folder
---@field top string the folder whose ignored files are copied, and beside which checkouts go
---@field prefix string the way from the top of a checkout to the project
---@field url? string

---@param ctx plugrun.Ctx
---@return worktree.Source
function source.open(ctx)
  local repo = ctx.inputs.repo
  local url = repo and asUrl(ctx, repo)
  if url then
    local name = url:gsub("%.git/*$", ""):match("([%w._-]*)/*$")
    local mirror = ("%s/%s-%s.git"):format(ctx.sharedDir(), name, plugrun.hash(url):sub(1, 12))
    Git.inTurn(ctx, mirror, function()
      refresh(ctx, mirror, url)
    end)
    return { repository = mirror, top = ctx.session.project, prefix = "", url = url }
  end
  local folder = repo and absolute(ctx, repo) or ctx.session.project
  local asked = {
    "rev-parse",
    "--path-format=absolute",
    "--git-common-dir",
    "--show-toplevel",
    "--show-prefix",
  }
  local result = Git.new(ctx, "-C", folder):run(asked)
  local repository, top, prefix = result.stdout:match("^([^\n]+)\n([^\n]*)\n?([^\n]*)")
  if not repository then
    local advice = result.stderr:find("not a git repository")
      and "run `git init` there, or give a `repo`"
    plugrun.fail(
      "NO_REPOSITORY",
      ("%s is not a git repository: %s"):format(folder, advice or Git.complaint(result))
    )
  end
  return {
    repository = repository,
    top = top ~= "" and top or repository,
    prefix = repo and "" or prefix,
  }
end

return source
