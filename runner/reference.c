#include "runner/reference.h"

#include "base/json.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *start, *end;
    Reference reference; // empty for escaped braces
} Match;

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

static bool match_at(Arena *arena, const char *start, Match *match) {
    const char *inside = skip_spaces(start + 2);
    size_t plug = strspn(inside, TEXT_NAME_CHARACTERS);
    size_t output =
        plug && inside[plug] == '.' ? strspn(inside + plug + 1, TEXT_NAME_CHARACTERS) : 0;
    bool escape = text_starts(inside, "\"{{\"");
    if (!output && !escape)
        return false;
    const char *close = skip_spaces(inside + (escape ? 4 : plug + 1 + output));
    if (!text_starts(close, "}}"))
        return false;
    *match = (Match){.start = start, .end = close + 2};
    if (!escape)
        match->reference = (Reference){arena_copy(arena, inside, plug),
                                       arena_copy(arena, inside + plug + 1, output)};
    return true;
}

static bool next_match(Arena *arena, const char *text, Match *match) {
    for (const char *at = text; (at = strchr(at, '{')); at++)
        if (at[1] == '{' && match_at(arena, at, match))
            return true;
    return false;
}

bool reference_find(Arena *arena, const char *text, Reference *reference) {
    for (Match match; next_match(arena, text, &match); text = match.end) {
        *reference = match.reference;
        if (reference->plug)
            return true;
    }
    return false;
}

Error *reference_fill(Arena *arena, const char *text, Resolver *resolve, void *context,
                      const Value **filled) {
    SCOPED_BUFFER(result);
    const char *rest = text;
    bool known = true;
    for (Match match; next_match(arena, rest, &match); rest = match.end) {
        const Value *value = match.reference.plug ? NULL : value_string(arena, "{{");
        if (!value)
            TRY(resolve(context, match.reference, &value));
        if (match.start == text && !*match.end) {
            *filled = value;
            return NULL;
        }
        known &= value != NULL;
        buffer_add(&result, rest, (size_t)(match.start - rest));
        buffer_add_text(&result, json_plain(arena, value));
    }
    buffer_add_text(&result, rest);
    *filled = known ? value_string(arena, buffer_text(&result)) : NULL;
    return NULL;
}

const char *reference_variable(Arena *arena, Reference reference) {
    if (text_equal(reference.plug, "session"))
        return "PLUGRUN_SESSION";
    char *name = arena_printf(arena, "PLUGRUN_%s_%s", reference.plug, reference.output);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return name;
}
