#include "runner/json_lines.h"

#include "base/json.h"

#include <string.h>

// Returns whether there was any more.
static bool refill(JsonLines *lines) {
    Buffer *input = &lines->channel->input;
    buffer_keep_last(&lines->held, lines->held.size - lines->start);
    lines->scanned -= lines->start;
    lines->start = 0;
    if (!lines->held.size)
        buffer_free(&lines->held); // so that one long line is not paid for ever after
    buffer_add(&lines->held, input->data, input->size);
    bool more = input->size;
    buffer_resize(input, 0);
    return more;
}

static bool next_line(JsonLines *lines, Bytes *line) {
    do {
        const char *text = buffer_text(&lines->held);
        const char *end = memchr(text + lines->scanned, '\n', lines->held.size - lines->scanned);
        if (end) {
            *line = (Bytes){text + lines->start, (size_t)(end - text) - lines->start};
            lines->start = lines->scanned = (size_t)(end + 1 - text);
            return true;
        }
        lines->scanned = lines->held.size;
    } while (refill(lines));
    *line = buffer_bytes(&lines->held);
    return false;
}

Error *json_lines_take(JsonLines *lines, Arena *arena, const Value **message) {
    *message = NULL;
    for (Bytes line;;) {
        bool is_whole = next_line(lines, &line);
        if (line.size > LONGEST_JSON_LINE)
            return error_new(E_LIMIT, "a line of over %d MiB", LONGEST_JSON_LINE >> 20);
        if (!is_whole && !lines->channel->ended)
            return NULL;
        if (!is_whole)
            lines->start = lines->held.size;
        if (strspn(line.data, " \t\r") >= line.size) {
            if (is_whole)
                continue;
            return NULL;
        }
        Error *error = (lines->is_exact ? json_parse : json_parse_lossy)(arena, line, message);
        if (error_is(error, E_LIMIT))
            return error_context(error, "a message that is too large");
        if (!error_dropped(error) && value_is(*message, VALUE_OBJECT))
            return NULL;
        *message = NULL;
        lines->refused = line;
        return error_new(E_BAD_INPUT,
                         is_whole ? "a line that is no JSON object" : "half a message");
    }
}

bool json_lines_are_over(const JsonLines *lines) {
    return lines->channel->ended && !lines->channel->input.size && lines->start == lines->held.size;
}

void json_lines_send(JsonLines *lines, const Value *message) {
    SCOPED_ARENA(scratch);
    lines->host->ops->send(lines->host, lines->channel,
                           bytes_of(arena_printf(&scratch, "%s\n", json_print(&scratch, message))));
}

void json_lines_free(JsonLines *lines) {
    buffer_free(&lines->held);
    *lines = (JsonLines){0};
}
