#include "cli/cli.h"
#include "host/relay.h"

static Error *mcp(Cli *cli) {
    const char *socket = cli->operands.count ? cli->operands.items[0]
                                             : host_getenv(cli->runner.host, "PLUGRUN_TOOLS");
    if (!socket)
        return error_new(E_USAGE,
                         "this is for the agent of a session whose config has `delegate = true`");
    return relay_streams(socket);
}

const CliCommand mcp_command = {
    .name = "mcp",
    .usage = "[SOCKET]",
    .summary = "Serve a session's delegate tool to its agent, as an MCP server on stdio",
    .most_operands = 1,
    .run = mcp,
};
