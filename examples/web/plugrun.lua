return {
  plugs = {
    { use = "worktree", with = { copy = { ".env" } } },
    { use = "ports", with = { names = { "web" } } },
    {
      use = "env",
      with = {
        optionalFiles = { "{{ worktree.path }}/.env" },
        vars = { PORT = "{{ ports.web }}" },
      },
    },
    { use = "postgres", with = { url = os.getenv("POSTGRES_URL") or "postgres:///postgres" } },
    { use = "shell", id = "schema", with = { setup = 'psql -X -q -f schema.sql "$DATABASE_URL"' } },
    {
      use = "service",
      id = "site",
      with = {
        command = { "python3", "-B", "app.py" },
        ready = { http = "http://127.0.0.1:{{ ports.web }}/" },
        restart = "on-failure",
        lifetime = "session",
      },
    },
  },
  agent = { command = { "claude" } },
}
