#include "cli/follow.h"

#include "runner/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

bool follow_is_over(const Session *session) {
    return !session->pid && session->status != STATUS_QUEUED;
}

static Millis in(Host *host, Millis time) {
    return time == NEVER ? NEVER : host_steady(host) + time;
}

static Error *keep_up(Cli *cli, Follower *follower, Session *session, Following following) {
    Host *host = cli->runner.host;
    for (Millis give_up = in(host, following.timeout), next_look = 0;;) {
        SCOPED_ARENA(scratch);
        Session now = *session;
        TRY(follower_look(follower, &scratch, &now, &next_look));
        TRY(following.print_news ? following.print_news(following.context, &now) : NULL);
        TRY(error_system(fflush(stdout) ? errno : 0, "write to standard output"));
        session->pid = now.pid;
        session->status = now.status;
        if (follow_is_over(session) || host_steady(host) >= give_up)
            return NULL;
        host->ops->wait(host, MIN(MIN(next_look, give_up), in(host, following.interval)));
    }
}

Error *follow_run(Cli *cli, Session *session, Following following) {
    Follower follower = {&cli->runner};
    Error *error = keep_up(cli, &follower, session, following);
    follower_close(&follower);
    return error;
}
