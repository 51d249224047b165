// An agent that speaks a protocol. It is given the queued turns one by one, and the run is over
// when none is left and no operator holds it.
//
//   no turn, nothing held     the last answer becomes the report
//   a turn, not working       the agent is opened if need be, and prompted
//   working                   until it is idle, fails, dies, goes silent or is interrupted
//   held, or halted           until a message or a release; halted, it begins no turn either
//
// conversation.c does that, operator.c takes operators' actions, and permissions.c its requests.
#pragma once

#include "runner/agent/agent.h"
#include "runner/agent/transcript.h"
#include "runner/agent/turns.h"
#include "runner/agent/wire.h"

typedef struct {
    Centre *centre;
    Run *run;
    Wire wire;
    Transcript transcript;

    // On record, in `arena`:
    Arena arena;
    const char *id;      // the agent's own name for it, once it has had a turn
    const Value *ending; // { text, blocked } of the last turn, until it becomes the report
    Value *asking;       // its permission requests that wait: [{ request, id, tool, input }]
    int64_t requests, failures;
    bool held, halted;

    Turn turn;
    const char *opened_id;
    const Value *outcome; // of the turn, once the adapter has told it
    bool working, can_resume, was_resumed, has_opened, leaves_tools, has_new_requests;
    Millis abort_by; // 0 unless its turn is being interrupted
    Millis retry_at;
    uint64_t rings;
    bool actions_are_read;
} Conversation;

// Adds it to the journal's pending changes. Whatever was in its arena and is not in it goes.
void conversation_save(Conversation *conversation);
MUST_CHECK Error *conversation_call(Conversation *conversation, const char *name,
                                    const Value *arguments, const Value **result);
MUST_CHECK Error *conversation_find_turn(Conversation *conversation); // commits first
MUST_CHECK Error *conversation_end_turn(Conversation *conversation, const char *answer,
                                        bool blocked);
void conversation_set_hold(Conversation *conversation, bool held, bool halted);

MUST_CHECK Error *operator_take_actions(Conversation *conversation);

MUST_CHECK Error *permissions_add(Conversation *conversation, const Value *request);
MUST_CHECK Error *permissions_apply_policy(Conversation *conversation);
// `*refusal` is set if there is no such request. `number` may be 0 if only one waits.
MUST_CHECK Error *permissions_decide(Conversation *conversation, int64_t number, bool allowed,
                                     const char **refusal);
MUST_CHECK Error *permissions_deny_all(Conversation *conversation);
