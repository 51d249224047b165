// What comes to a live runner's sockets, in pieces between bytes 0xff. Each begins with a letter:
// "m" for MCP to the delegate tool, "f" for frames from `attach`, and any other for the agent's
// output to its terminal. Nothing of it may fail the run.
#include "runner/agent/attachment.h"
#include "runner/agent/delegation.h"
#include "runner/sqlite/store.h"
#include "testing/plugrun_testing.h"
#include "tests/fuzz/fuzz.h"

static void ignore_event(Observer *observer, const Session *session, const Event *event) {
}

static int ignore_output(Observer *observer, Stream stream, Bytes bytes) {
    return 0;
}

static Channel *connect_to(Host *host, const char *path) {
    Channel *channel = NULL;
    REQUIRE(host->ops->connect(host, path, &channel) == 0);
    return channel;
}

static void talk(Run *run, Bytes input) {
    Host *host = run->host;
    Delegation delegation = {run};
    Attachment attachment;
    REQUIRE(!delegation_open(&delegation));
    Channel *tool = connect_to(host, delegation.socket),
            *terminal = connect_to(host, delegation.socket);
    Command *agent =
        command_new(run, NULL, &(CommandSpec){PLUGRUN_LIST("agent"), .output = OUTPUT_LOG});
    agent->process = &(Process){.channel = terminal};
    REQUIRE(!attachment_open(&attachment, agent));
    Channel *viewer = connect_to(
        host, runner_socket(run->runner, &run->arena, &run->journal.session, SOCKET_TERMINAL));
    while (input.size) {
        Bytes piece = take_until(&input, '\xff'), rest = {piece.data + 1, piece.size - 1};
        if (piece.size > 1 && (*piece.data == 'm' || *piece.data == 'f'))
            host->ops->send(host, *piece.data == 'm' ? tool : viewer, rest);
        else if (piece.size > 1)
            buffer_add(&terminal->input, rest.data, rest.size);
        attachment_serve(&attachment);
        REQUIRE(!delegation_serve(&delegation));
    }
    attachment_close(&attachment);
    delegation_close(&delegation);
    agent->process = NULL;
    command_free(agent);
}

static void fuzz(Arena *arena, Bytes input) {
    static Store *store;
    plugrun_host *machine = plugrun_memory_host(NULL);
    Host *host = plugrun_host_ctx(machine)->run->host;
    Plan plan = {"/project"};
    Run run;
    REQUIRE(!(store ? sqlite_store_empty(store, host)
                    : sqlite_store_open_for_test(host, NULL, &store)));
    REQUIRE(!json_parse(arena, bytes_of("{ \"delegate\": true }"), &plan.agent));
    Runner runner = {host, store, .observer = &(Observer){ignore_event, ignore_output},
                     .home = "/tmp"};
    REQUIRE(!run_open(&run, &runner, &(Session){.token = "t", .id = "s"}, &plan, RUN_START));
    talk(&run, input);
    run_close(&run);
    plugrun_host_free(machine);
}
