-- Checkouts that are made ahead of time. Each is used once, so none has been another session's.
local Git = require("worktree.git")
local plugrun = require("plugrun")

local spares = {}

-- A job, so it may be run again after being cut short. It takes turns with others like it, clears
-- away what is half-made, and brings the ready ones to the number wanted.
local REPLENISH = [[
# keep spare checkouts ready
set -eu
repository=$1 folder=$2 wanted=$3 commit=$4
shift 4
unset ]] .. table.concat(Git.INHERITED, " ") .. "\n" .. [[
[ -d "$repository" ] || exit 0
mkdir -p "$folder/new" "$folder/ready"
exec 9<"$folder"
flock 9
renice -n 10 $$ >/dev/null || true
cd "$folder"
while surplus=$(ls ready | tail -n "+$((wanted + 1))" | head -n 1) && [ -n "$surplus" ]; do
  mv "ready/$surplus" new/ || true
done
for name in $(ls new); do
  rm -rf "$repository/worktrees/$name" "new/$name"
done
while [ "$(ls ready | wc -l)" -lt "$wanted" ]; do
  name=$(basename "$(mktemp -d new/plugrun-spare-XXXXXXXX)")
  git --git-dir "$repository" worktree add --quiet --detach --no-checkout "new/$name" "$commit"
  git -C "new/$name" "$@" reset --quiet --hard
  sleep 1 # git reads again every file that is as young as its index
  git -C "new/$name" "$@" update-index -q --refresh --force-write-index
  git -C "new/$name" worktree move . "$folder/ready/$name"
done 9<&-
[ "$wanted" -gt 0 ] || rmdir new ready "$folder" "${folder%/*}" 2>/dev/null || true
]]

---How a checkout's files are written: in parallel, and with LFS files or their pointers.
---Workers wait for each other inside a folder, so more of them than cores is faster.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string[]
function spares.flags(ctx, the)
  local lfs = ctx.inputs.lfs
  return Git.joined(
    { "-c", "checkout.workers=8", "-c", "core.hooksPath=/dev/null" },
    the.usesLfs
        and {
          "-c",
          "filter.lfs.process=" .. (lfs and "git-lfs filter-process" or ""),
          "-c",
          "filter.lfs.smudge=",
          "-c",
          "filter.lfs.required=" .. tostring(lfs),
        }
      or {}
  )
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string
local function folderOf(ctx, the)
  return ("%s/.spares-%s"):format(
    the.root,
    plugrun.hash(the.repository .. tostring(ctx.inputs.lfs)):sub(1, 8)
  )
end

---Renaming is what takes one, so no two sessions can.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param draft string an empty folder
---@return boolean taken
function spares.take(ctx, the, draft)
  local fs, ready = ctx.host.fs, folderOf(ctx, the) .. "/ready"
  for _, name in ipairs(fs.exists(ready) and fs.readdir(ready) or {}) do
    if
      fs.exists(the.repository .. "/worktrees/" .. name .. "/index")
      and pcall(fs.rename, ready .. "/" .. name, draft)
    then
      return true
    end
    fs.rm(ready .. "/" .. name, { recursive = true, force = true }) -- git no longer knows it
  end
  return false
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function spares.replenish(ctx, the)
  local folder = folderOf(ctx, the)
  if ctx.inputs.spares > 0 or ctx.host.fs.exists(folder) then
    local command =
      { "sh", "-c", REPLENISH, "spares", the.repository, folder, ctx.inputs.spares, the.base }
    ctx.host.process.spawn(
      Git.joined(command, spares.flags(ctx, the)),
      { lifetime = "job", cwd = "/" }
    )
  end
end

return spares
