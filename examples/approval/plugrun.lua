return {
  plugs = {
    { use = "./approval.lua", with = { cli = "../machine/cloud" } },
  },
  agent = { command = { "echo", "working on {{ approval.machine }}" } },
}
