-- Deciding where a session's checkout goes and what it begins with, before anything is made.
local Git = require("worktree.git")
local plugrun = require("plugrun")
local saved = require("worktree.saved")
local source = require("worktree.source")

---@class worktree.Plan: worktree.Source
---@field root string
---@field path string
---@field realPath string as git names it, through any symlinks
---@field base string a commit
---@field mergesInto string[] where its branch may have been merged
---@field branch string
---@field start string the commit to check out
---@field oldTip? string of the branch, if it is there already
---@field ownsBranch? boolean a session of this id made it, so this one may delete it
---@field detached? boolean `start` does not belong on the branch
---@field restore? worktree.Saved
---@field usesLfs? boolean
---@field admin? string git's folder for the checkout
---@field identity? string of the checkout's folder
---@field copied? string[]
---@field restoredCopies? boolean
---@field kept? string where its teardown put the copies that it edited
---@field ready? boolean
---@field checked? boolean its teardown has saved all that there was
---@field saved? string the ref that its teardown made

local plan = {}

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param the worktree.Plan
local function chooseBase(ctx, git, the)
  local asked = ctx.inputs.base
  local names = the.url
      and (asked and { "refs/remotes/origin/" .. asked, "refs/mirror/tags/" .. asked, asked } or {
        source.REMOTE_HEAD,
      })
    or { asked or "HEAD", asked and "refs/remotes/origin/" .. asked }
  for _, name in ipairs(names) do
    local commit = git:commit(name)
    if commit then
      local ref = git:try({ "rev-parse", "--symbolic-full-name", name }) or ""
      local upstream = ref:match("^refs/heads/(.*)")
        and ref:match("^refs/heads/(.*)") .. "@{upstream}"
      the.base, the.mergesInto = commit, { "HEAD", ref:find("^refs/") and ref or commit, upstream }
      return
    end
  end
  if asked then
    plugrun.fail(
      "BAD_INPUT",
      ('the base "%s" is not a branch, tag or commit of %s'):format(asked, the.url or the.top)
    )
  end
  plugrun.fail("NO_COMMIT", ("%s has no commit yet; make one first"):format(the.url or the.top))
end

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param the worktree.Plan
local function chooseBranch(ctx, git, the)
  local asked = ctx.inputs.branch
  the.branch = asked or ("plugrun/" .. ctx.session.id)
  if
    asked
    and (
      asked:find("^%-")
      or asked == "HEAD"
      or not git:try({ "check-ref-format", "refs/heads/" .. asked })
    )
  then
    plugrun.fail("BAD_INPUT", ('"%s" cannot be the name of a branch'):format(asked))
  end
  the.oldTip = git:commit("refs/heads/" .. the.branch)
  the.ownsBranch = not the.oldTip
  local remote = asked and git:commit("refs/remotes/origin/" .. asked)
  -- Nobody pulls in a mirror.
  local isBehind = the.url and remote and the.oldTip and git:isAncestor(the.oldTip, remote)
  the.start = isBehind and remote or the.oldTip or remote or the.base
  if the.start ~= the.base then
    the.base = git:try({ "merge-base", the.base, the.start }) or the.start
  end
end

---What an earlier session of this id left on its branch stays under that session's ref.
---@param git worktree.Git
---@param the worktree.Plan
---@param last worktree.Saved?
local function startAfresh(git, the, last)
  if the.start ~= the.base and last and git:isAncestor(the.start, last.ref) then
    git.ctx.log.info(("%s begins anew; its commits stay under %s"):format(the.branch, last.ref))
  elseif the.start ~= the.base then
    plugrun.fail(
      "EEXIST",
      ("the branch %s has commits that are not saved; delete or rename it"):format(the.branch)
    )
  end
  the.base = git:commit(the.mergesInto[2]) or the.base
  the.start, the.ownsBranch = the.base, true
end

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param the worktree.Plan
---@param last worktree.Saved
local function bringBack(ctx, git, the, last)
  the.restore = last
  local movedOn = the.oldTip and last.branch == the.branch
  if not movedOn and last.head ~= the.oldTip then
    the.detached = the.oldTip
      and (ctx.inputs.branch ~= nil or not git:isAncestor(the.oldTip, last.head))
    the.start = last.head
  end
  the.base = git:try({ "merge-base", the.mergesInto[2], the.start }) or the.start
end

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param the worktree.Plan
local function checkLfs(ctx, git, the)
  the.usesLfs = git:try({
    "grep",
    "--quiet",
    "filter=lfs",
    the.start,
    "--",
    ":(top,glob)**/.gitattributes",
  }) ~= nil
  if the.usesLfs and ctx.inputs.lfs and not git:try({ "lfs", "version" }) then
    plugrun.fail(
      "ENOENT",
      "the repository uses LFS, and git-lfs is not installed; install it, or set `lfs = false`"
    )
  end
end

---@param ctx plugrun.Ctx
---@return worktree.Plan
function plan.make(ctx)
  local the = source.open(ctx) --[[@as worktree.Plan]]
  local git = the.url and Git.new(ctx, "--git-dir", the.repository) or Git.new(ctx, "-C", the.top)
  the.root = ctx.inputs.root or the.top .. ".worktrees"
  the.path = the.root .. "/" .. ctx.session.id
  the.realPath = the.path
  chooseBase(ctx, git, the)
  chooseBranch(ctx, git, the)
  local last = saved.latest(ctx, git, the)
  if last and the.oldTip and last.madeBranch == the.branch then
    the.ownsBranch = git:isAncestor(the.oldTip, last.ref) -- unless somebody has taken it further
  end
  if ctx.session.fresh and the.oldTip and not ctx.inputs.branch then
    startAfresh(git, the, last)
  elseif last and last.hasWork and not ctx.session.fresh then
    bringBack(ctx, git, the, last)
  end
  checkLfs(ctx, git, the)
  ctx.state.set("plan", the)
  return the
end

---For a checkout that was removed by hand, once what git still had of it is saved.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
function plan.again(ctx, the)
  local git = Git.new(ctx, "--git-dir", the.repository)
  local last = the.saved and saved.latest(ctx, git, the)
  the.oldTip = git:commit("refs/heads/" .. the.branch)
  the.start = the.oldTip or the.base
  the.ready, the.restore, the.detached, the.saved, the.identity = nil, nil, nil, nil, nil
  if last then
    bringBack(ctx, git, the, last)
  end
  ctx.state.set("plan", the)
end

---@param ctx plugrun.Ctx
function plan.forgetHalfMade(ctx)
  if ctx.inputs.repo then
    ctx.host.fs.rm(source.draft(ctx), { recursive = true, force = true })
  end
end

return plan
