-- A session's work, kept under refs/plugrun/ID/N.
--
-- Each has the shape of a stash: its tree is the checkout's files, its first parent is HEAD, and
-- its second has the index. That one's further parents are commits that nothing else would keep.
local Git = require("worktree.git")
local plugrun = require("plugrun")
local takeSnapshot = require("worktree.snapshot")

---@class worktree.Saved
---@field ref string
---@field head string
---@field branch? string that HEAD was on
---@field madeBranch? string that a session of this id made
---@field hasChanges boolean
---@field hasWork boolean changes, or commits that are not merged

local saved = {}

local IDENTITY = {
  GIT_AUTHOR_NAME = "plugrun",
  GIT_AUTHOR_EMAIL = "plugrun@localhost",
  GIT_COMMITTER_NAME = "plugrun",
  GIT_COMMITTER_EMAIL = "plugrun@localhost",
}

---Also true after a squash or a rebase, where merging it again would change nothing.
---@param git worktree.Git
---@param the worktree.Plan
---@param commit string
---@return boolean
function saved.isMerged(git, the, commit)
  for _, name in ipairs(the.mergesInto) do
    local ref = git:try({ "rev-parse", "--symbolic-full-name", name }) or ""
    -- Neither the branch itself nor a detached HEAD would keep it.
    local target = ref:find("^refs/") and ref ~= "refs/heads/" .. the.branch and ref or nil
    if target and git:isAncestor(commit, target) then
      return true
    end
    local merged = target and git:try({ "merge-tree", "--write-tree", target, commit })
    if merged and merged == git:try({ "rev-parse", target .. "^{tree}" }) then
      -- Commits that undo each other would change nothing either.
      return not git:try({ "diff-tree", "--quiet", "--merge-base", target, commit })
    end
  end
  return false
end

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@return string? ref
---@return integer number 0 if there is none
local function lastRef(ctx, git)
  local prefix, last = "refs/plugrun/" .. ctx.session.id .. "/", 0
  local refs = git:must({ "for-each-ref", "--format=%(refname)", prefix })
  for number in refs:gmatch("/(%d+)%f[\n\0]") do
    last = math.max(last, math.tointeger(number) or 0)
  end
  return last > 0 and prefix .. last or nil, last
end

---@param ctx plugrun.Ctx
---@param git worktree.Git
---@param the worktree.Plan
---@return worktree.Saved?
function saved.latest(ctx, git, the)
  local ref = lastRef(ctx, git)
  if not ref then
    return nil
  end
  local found =
    git:must({ "rev-parse", ref .. "^1", ref .. "^1^{tree}", ref .. "^2^{tree}", ref .. "^{tree}" })
  local head, committed, staged, files = found:match("(%x+)\n(%x+)\n(%x+)\n(%x+)")
  local hasChanges = staged ~= committed or files ~= committed
  local message = git:must({ "cat-file", "commit", ref })
  return {
    ref = ref,
    head = head,
    branch = message:match("\nBranch: (%S+)"),
    madeBranch = message:match("\nMade%-Branch: (%S+)"),
    hasChanges = hasChanges,
    hasWork = hasChanges or not saved.isMerged(git, the, head),
  }
end

---@param git worktree.Git of a clean checkout of `the.start`
---@param the worktree.Plan
function saved.restore(git, the)
  local last = the.restore
  if not last or not last.hasChanges then
    return
  elseif last.head == the.start then
    git:must({ "read-tree", "--reset", "-u", last.ref })
    git:must({ "read-tree", "--reset", last.ref .. "^2" })
    return
  end
  local result =
    git:with({}, IDENTITY):run({ "cherry-pick", "--no-commit", "--mainline=1", last.ref })
  if result.code ~= 0 and result.code ~= 1 then
    plugrun.fail("GIT_FAILED", "git cherry-pick: " .. Git.complaint(result))
  end
  git:must({ "reset", "--quiet" })
  git.ctx.log.warn(
    "the branch has moved since its work was saved, so the changes were merged into it"
      .. (result.code == 1 and ", with conflicts" or "")
  )
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function saved.announce(ctx, the)
  if the.restore then
    local where = the.detached and ", on a detached HEAD" or ""
    ctx.log.info(
      ("brought back the work saved as %s%s; --fresh starts without it"):format(
        the.restore.ref,
        where
      )
    )
  end
end

---Git syncs packs but not loose objects, such as the agent's commits, nor any folder.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param commit string
---@return string ref
local function keepDurably(ctx, the, git, commit)
  local packs = the.repository .. "/objects/pack"
  local packing = git:with({ "-c", "core.fsync=all" })
  packing:must(
    { "pack-objects", "--quiet", "--revs", "--local", packs .. "/pack" },
    ("%s\n^%s\n"):format(commit, the.base)
  )
  ctx.host.fs.sync(packs)
  local ref = ("refs/plugrun/%s/%d"):format(ctx.session.id, select(2, lastRef(ctx, git)) + 1)
  Git.clearStaleLock(ctx, the.repository, ref)
  packing:must({ "update-ref", ref, commit, "" })
  local path = the.repository .. "/" .. ref
  while #path > #the.repository do
    if ctx.host.fs.exists(path) then
      ctx.host.fs.sync(path)
    end
    path = path:match("^(.*)/")
  end
  return ref
end

---@param git worktree.Git
---@param the worktree.Plan
---@param snapshot worktree.Snapshot
---@return string commit
local function commitSnapshot(git, the, snapshot)
  local author = git:with({}, IDENTITY)
  local ofIndex = { "commit-tree", "--no-gpg-sign", snapshot.staged, "-p", snapshot.head }
  for _, commit in ipairs(snapshot.others) do
    ofIndex = Git.joined(ofIndex, { "-p", commit })
  end
  local index = author:must(ofIndex, "What was staged\n")
  local message = ("The work of session %s\n\n%s%s"):format(
    git.ctx.session.id,
    snapshot.branch and "Branch: " .. snapshot.branch .. "\n" or "",
    the.ownsBranch and "Made-Branch: " .. the.branch .. "\n" or ""
  )
  return author:must(
    { "commit-tree", "--no-gpg-sign", snapshot.files, "-p", snapshot.head, "-p", index },
    message
  )
end

---@param git worktree.Git
---@param the worktree.Plan
---@param snapshot worktree.Snapshot
local function tell(git, the, snapshot)
  local ctx = git.ctx
  local isAtBase = snapshot.head == the.base
  local comesBack = snapshot.hasChanges
    or not isAtBase and not saved.isMerged(git, the, snapshot.head)
  local advice = comesBack and ("; `plugrun start %s` brings it back"):format(ctx.session.id)
    or not isAtBase and "; it is merged"
  ctx.log.info("saved its work as " .. the.saved .. (advice or ""))
  if snapshot.isMidway then
    ctx.log.warn("a merge or rebase was under way; its files are saved, but it must be begun anew")
  end
  if #snapshot.others > 0 and (snapshot.isMidway or not comesBack) then
    ctx.log.info("that ref also keeps the commits", table.concat(snapshot.others, " "))
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param hasFiles boolean
---@return string? trouble
local function saveWork(ctx, the, hasFiles)
  local snapshot = takeSnapshot(ctx, the, hasFiles)
  local isIdle = snapshot.head == the.start and not snapshot.hasChanges and #snapshot.others == 0
  -- Work that was brought back and then dropped must not come back again.
  if not isIdle or the.restore and the.ready then
    local git = Git.new(ctx, "--git-dir", the.repository)
    the.saved = keepDurably(ctx, the, git, commitSnapshot(git, the, snapshot))
    ctx.setOutput("saved", the.saved)
    tell(git, the, snapshot)
  end
  return #snapshot.troubles > 0 and table.concat(snapshot.troubles, "\n") or nil
end

---Fails with UNSAVED_WORK if anything would be lost, unless the user has said to discard it.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param hasFiles boolean the checkout is there
function saved.save(ctx, the, hasFiles)
  -- Without files, only a checkout that the agent had and that went some other way has work.
  if not hasFiles and (not the.ready or the.checked or not ctx.host.fs.exists(the.admin)) then
    return
  end
  local _, trouble = pcall(saveWork, ctx, the, hasFiles)
  if type(trouble) == "table" then
    trouble = (trouble --[[@as plugrun.Error]]).message
  end
  if trouble and not ctx.run.discard then
    plugrun.fail(
      "UNSAVED_WORK",
      ("not all the work in %s can be saved:\n%s"):format(the.path, trouble)
    )
  elseif trouble then
    ctx.log.warn("discarding what cannot be saved:", trouble)
  end
  the.checked = ctx.run.kind == "teardown" or nil
  ctx.state.set("plan", the)
end

return saved
