return {
  plugs = {
    { use = "dir", with = { root = "sessions" } },
    {
      use = "shell",
      with = {
        setup = 'touch "../$PLUGRUN_SESSION.db"; echo "made a database"',
        teardown = 'rm -f "../$PLUGRUN_SESSION.db"; echo "dropped the database"',
      },
    },
  },
  agent = { command = { "sh", "-c", 'echo "run $PLUGRUN_RUN_NUMBER" >> notes; cat notes' } },
}
