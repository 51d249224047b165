#include "runner/agent/turns.h"

#include "base/text.h"

#include <string.h>

Error *turns_check_prompt(const char *prompt, bool has_agent) {
    if (!prompt)
        return NULL;
    if (!has_agent)
        return error_new(E_USAGE, "there is no agent to give the prompt to");
    if (strlen(prompt) > LONGEST_PROMPT)
        return error_new(E_LIMIT, "the text is over %d MiB", LONGEST_PROMPT >> 20);
    if (!prompt[strspn(prompt, " \t\r\n")])
        return error_new(E_USAGE, "the text is empty");
    return text_is_valid(bytes_of(prompt)) ? NULL
                                           : error_new(E_USAGE, "the text is not valid UTF-8");
}

static Value *put(Journal *journal, const Turn *turn) {
    Arena *arena = &journal->arena;
    Value *record = value_object(arena);
    value_add(record, "text",
              secrets_seal(journal->secrets, arena, value_string(arena, turn->text)));
    value_add(record, "begun", value_boolean(turn->begun));
    if (turn->name)
        journal_put(journal, RECORD_TURN, turn->name, record);
    else
        journal_put_numbered(journal, RECORD_TURN, "", record);
    return record;
}

Error *turns_give_prompt(Run *run, const char *prompt) {
    Journal *journal = &run->journal;
    const Value *records = NULL;
    TRY(journal->session.key ? run_read_all(run, &journal->arena, RECORD_TURN, &records) : NULL);
    EACH_MEMBER (record, records) {
        Value *turn = value_shallow_copy(&journal->arena, record->value);
        value_set(turn, "replaced", value_boolean(true));
        if (value_true(value_get(turn, "begun")))
            journal_put(journal, RECORD_TURN, record->key, turn);
        else if (value_get(turn, "isPrompt"))
            journal_put(journal, RECORD_TURN, record->key, NULL);
    }
    value_add(put(journal, &(Turn){.text = prompt}), "isPrompt", value_boolean(true));
    return NULL;
}

void turns_add(Journal *journal, const char *name, const char *text) {
    put(journal, &(Turn){name, text});
}

void turns_save(Run *run, const Turn *turn) {
    put(&run->journal, turn);
}

Error *turns_first(Run *run, Arena *arena, Turn *turn) {
    const Value *records = NULL;
    bool whole;
    TRY(run_commit(run));
    TRY(run_read_all(run, arena, RECORD_TURN, &records));
    const Value *first = secrets_unseal(&run->secrets, arena, value_at(records, 0), &whole);
    *turn = !first ? (Turn){0}
                   : (Turn){value_members(records)->key, value_get_text(first, "text"),
                            value_true(value_get(first, "begun")), value_count(records) - 1,
                            value_get(first, "replaced")};
    return NULL;
}

void turns_drop(Run *run, const Turn *turn) {
    if (turn->name)
        journal_put(&run->journal, RECORD_TURN, turn->name, NULL);
}

Error *turns_drop_all(Run *run) {
    SCOPED_ARENA(scratch);
    const Value *records = NULL;
    TRY(run_read_all(run, &scratch, RECORD_TURN, &records));
    EACH_MEMBER (record, records)
        turns_drop(run, &(Turn){record->key});
    return NULL;
}
