-- worktree: a git checkout and branch of the session's own, whose work outlasts it.
--
-- Everything is decided first and stored as a plan, so any run can finish or undo what another
-- began. The checkout is built aside and renamed into place; from then on it may hold work, and
-- only goes once that is saved.
local addFacts = require("worktree.facts")
local checkout = require("worktree.checkout")
local copies = require("worktree.copies")
local plan = require("worktree.plan")
local plugrun = require("plugrun")
local saved = require("worktree.saved")
local spares = require("worktree.spares")
local submodules = require("worktree.submodules")
local s = plugrun.schema

---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function setUp(ctx, the)
  if checkout.find(ctx, the) == "missing" then
    checkout.build(ctx, the)
  end
  checkout.link(ctx, the, the.path)
  submodules.fill(ctx, the)
  copies.make(ctx, the)
  checkout.settleIn(ctx, the)
  the.ready = true
  ctx.state.set("plan", the)
  saved.announce(ctx, the)
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function ensureCheckout(ctx, the)
  local found, moved = checkout.find(ctx, the), checkout.movedTo(ctx, the)
  if moved then
    plugrun.fail(
      "ENOENT",
      ("%s was moved to %s; move it back, or end the session"):format(the.path, moved)
    )
  elseif found == "foreign" then
    plugrun.fail("EEXIST", the.path .. " is not this session's checkout; move it away")
  elseif found == "missing" and the.ready then
    ctx.log.warn(the.path, "was gone, and is made again from what git still had")
    saved.save(ctx, the, false)
    plan.again(ctx, the)
  end
  if not the.ready then
    setUp(ctx, the)
    spares.replenish(ctx, the)
  end
end

return plugrun.definePlug({
  name = "worktree",
  description = "A git checkout and branch of the session's own. Teardown saves its work.",
  inputs = s.object({
    repo = s.string({
      url = true,
      optional = true,
      min = 1,
      description = "A path, a URL or owner/name; by default the project's.",
    }),
    fetchFrom = s.string({
      url = true,
      optional = true,
      min = 1,
      description = "Where to fetch a URL from instead.",
    }),
    credential = s.array(
      s.string(),
      { optional = true, min = 1, description = "A command that prints a token for it." }
    ),
    base = s.string({ optional = true, min = 1, description = "Where to begin; by default HEAD." }),
    branch = s.string({
      optional = true,
      min = 1,
      description = "New or existing; by default plugrun/ID.",
    }),
    root = s.path({
      optional = true,
      description = "Where checkouts go; by default REPO.worktrees.",
    }),
    copy = s.array(
      s.string(),
      { default = {}, description = "Ignored files to copy, as in .gitignore." }
    ),
    spares = s.integer({
      default = 0,
      min = 0,
      max = 100,
      description = "Checkouts to keep ready.",
    }),
    submodules = s.boolean({ default = true, description = "Check them out too." }),
    lfs = s.boolean({ default = true, description = "If false, LFS files stay pointers." }),
  }),
  outputs = s.object({
    path = s.path({ description = "The checkout." }),
    branch = s.string(),
    base = s.string({ description = "The commit that its work is measured from." }),
    baseRef = s.string({ description = "The ref that the base came from, or else that commit." }),
    repository = s.path({ description = "The git folder that has its branch and saved work." }),
    saved = s.string({
      optional = true,
      description = "After teardown, the ref that has its work.",
    }),
  }),

  onSession = function(ctx, next)
    local the = ctx.state.get("plan") or plan.make(ctx)
    for _, name in ipairs({ "path", "branch", "base", "repository" }) do
      ctx.setOutput(name, the[name])
    end
    ctx.setOutput("baseRef", the.mergesInto[2])
    checkout.unlockBranch(ctx, the)
    ensureCheckout(ctx, the)
    local inProject = the.path .. "/" .. the.prefix
    ctx.agent.cwd = ctx.host.fs.exists(inProject) and inProject or the.path
    checkout.prepareEnvironment(ctx)
    next()
    addFacts(ctx, the)
  end,

  onTeardown = function(ctx, next)
    next()
    local the = ctx.state.get("plan") ---@type worktree.Plan?
    plan.forgetHalfMade(ctx)
    if not the then
      return
    end
    local found, moved = checkout.find(ctx, the), checkout.movedTo(ctx, the)
    if moved then
      ctx.log.warn("left the checkout and its branch alone: it was moved to", moved)
      return
    elseif found == "foreign" then
      ctx.log.warn("left", the.path, "alone: this session did not make it")
    elseif found == "ours" then
      copies.keepEdited(ctx, the)
    end
    saved.save(ctx, the, found == "ours")
    checkout.remove(ctx, the, found == "ours")
  end,
})
