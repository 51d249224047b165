#include "runner/agent/known_agents.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "runner/agent/usage.h"

// A command that has one of these says for itself which conversation it wants.
static const char *const choosing_words[] = {"-c",           "--continue",   "-r",     "--resume",
                                             "--session",    "--session-id", "resume", "fork",
                                             "--no-session", "--fork",       NULL};

static bool chooses_for_itself(const Strings *words, const char *program) {
    EACH (word, words)
        if (text_index(choosing_words + text_equal(program, "codex"), *word) >=
            0) // its -c is config
            return true;
    return false;
}

static const char *conversation_uuid(Run *run, Arena *arena) {
    const char *hex = hash_text(arena, bytes_of(run->journal.session.token));
    return arena_printf(arena, "%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15,
                        hex + 18);
}

// Each goes on with the latest conversation in its folder. In the project's own, which other
// sessions share, that will not do: claude and pi take an id, and codex asks.
static const char *const *continuing_words(Run *run, Arena *arena, const Agent *agent,
                                           const char *program) {
    Strings words = {0};
    bool resumes = run->usage->has_run, is_shared = text_equal(agent->cwd, run->plan->project);
    if (text_equal(program, "codex") && resumes) {
        PUSH(arena, &words, "resume");
        PUSH(arena, &words, is_shared ? NULL : "--last");
    } else if (!text_equal(program, "codex") && is_shared) {
        PUSH(arena, &words, resumes && text_equal(program, "claude") ? "--resume" : "--session-id");
        PUSH(arena, &words, conversation_uuid(run, arena));
    } else if (resumes) {
        PUSH(arena, &words, "--continue");
    }
    return words.items;
}

const char *const *known_agent_words(Run *run, Arena *arena, const Agent *agent,
                                     const char *prompt) {
    Strings given = value_strings(arena, agent->command), words = {0};
    const char *program = path_name(given.items[0]);
    if (text_index(PLUGRUN_LIST("claude", "codex", "pi"), program) < 0)
        return given.items;
    bool continues = !run->options.command && !value_get(run->plan->agent, "resume") &&
                     !chooses_for_itself(&given, program);
    bool is_codex = text_equal(program, "codex");
    size_t split = is_codex && text_equal(given.items[1], "exec") ? given.count : 1;
    for (size_t i = 0; i < split; i++)
        PUSH(arena, &words, given.items[i]);
    for (const char *const *word = continues ? continuing_words(run, arena, agent, program) : NULL;
         word && *word; word++)
        PUSH(arena, &words, *word);
    for (size_t i = split; i < given.count; i++)
        PUSH(arena, &words, given.items[i]);
    if (prompt) { // pi would take "@name" for a file
        PUSH(arena, &words, "--");
        PUSH(arena, &words,
             *prompt == '@' && text_equal(program, "pi") ? arena_printf(arena, " %s", prompt)
                                                         : prompt);
    }
    return words.items;
}
