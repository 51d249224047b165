-- What a finished agent did to its checkout, for its report.
local Git = require("worktree.git")
local plugrun = require("plugrun")

local MOST_LISTED = 200

---@param text string
---@param item string a pattern for one
---@return string[]
local function listed(text, item)
  local items, seen, more = plugrun.json.array(), {}, 0
  for each in text:gmatch(item) do
    if not seen[each] and #items < MOST_LISTED then
      items[#items + 1] = utf8.len(each) and each or each:gsub("[\128-\255]", "?")
    elseif not seen[each] then
      more = more + 1
    end
    seen[each] = true
  end
  items[#items + 1] = more > 0 and ("and %d more"):format(more) or nil
  return items
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
return function(ctx, the)
  if not ctx.report.get() then
    return
  end
  local git = Git.new(ctx, "-C", the.path):with({}, { GIT_OPTIONAL_LOCKS = "0" })
  local base = git:try({ "merge-base", the.mergesInto[2], "HEAD" })
  base = base and git:isAncestor(the.base, base) and base or the.base -- it may have rebased
  local commits =
    git:try({ "log", "--reverse", "--no-show-signature", "--format=%h %s", base .. "..HEAD" })
  local changed = git:try({ "diff", "--name-only", "--no-renames", "-z", base, "--" })
  local new = git:try({ "ls-files", "--others", "--exclude-standard", "-z" })
  ctx.report.addFact("branch", the.branch)
  ctx.report.addFact("path", the.path)
  ctx.report.addFact("commits", commits and listed(commits, "[^\n]+"))
  ctx.report.addFact("changedFiles", changed and new and listed(changed .. new, "[^\0]+"))
end
