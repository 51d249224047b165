return {
  plugs = {
    { use = "dir", with = { root = "sessions" } },
    { use = "ports", with = { names = { "web" } } },
    { use = "env", with = { secrets = { TOKEN = { env = "KEY" } } } },
    {
      use = "shell",
      with = { setup = "echo made=yes > $PLUGRUN_OUTPUT", teardown = "test ! -e busy" },
    },
    { use = "./everything.lua" },
  },
  agent = { command = { "true" } },
}
