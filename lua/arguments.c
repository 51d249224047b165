#include "lua/arguments.h"

#include "base/json.h"
#include "base/text.h"
#include "lua/values.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_MODE = 07777 };

const char *argument_text(lua_State *L, int index, const char *what) {
    size_t size = 0;
    if (!lua_isstring(L, index))
        bridge_misuse(L, "%s must be a string, not %s", what, luaL_typename(L, index));
    const char *text = lua_tolstring(L, index, &size);
    if (strlen(text) != size)
        bridge_misuse(L, "%s must not hold a NUL byte", what);
    return text;
}

const char *const *argument_words(lua_State *L, int index, Arena *arena, const char *what) {
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        bridge_misuse(L, "%s must be a list of words, such as { \"git\", \"status\" }, not %s",
                      what, luaL_typename(L, index));
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        count++;
    const char **words = arena_zeroed(arena, (count + 1) * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        if (lua_rawgeti(L, index, (lua_Integer)i + 1) != LUA_TSTRING && !lua_isnumber(L, -1))
            bridge_misuse(L, "word %zu of %s is %s, not a string", i + 1, what,
                          luaL_typename(L, -1));
        words[i] = arena_string(arena, argument_text(L, -1, what));
        lua_pop(L, 1);
    }
    return words;
}

Millis argument_duration(lua_State *L, int index, const char *what) {
    Millis duration = 0;
    if (lua_type(L, index) != LUA_TNUMBER) {
        bridge_check(
            L, error_context(duration_parse(argument_text(L, index, what), &duration), "%s", what));
        return duration;
    }
    double number = lua_tonumber(L, index);
    if (!(number >= 0 && number <= (double)LONGEST_DURATION))
        bridge_misuse(L, "%s must be between 0 and 100 years", what);
    return (Millis)number;
}

// A number is refused: Lua has no octal, so 755 would not mean what it seems to.
unsigned argument_mode(lua_State *L, int index) {
    const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
    unsigned long mode = strtoul(text, NULL, 8);
    if (!*text || text[strspn(text, "01234567")] || mode > LARGEST_MODE)
        bridge_misuse(L, "a mode is a string of octal digits, such as \"755\"");
    return (unsigned)mode;
}

void options_check(lua_State *L, int index, const char *const *names) {
    if (lua_isnoneornil(L, index))
        return;
    if (!lua_istable(L, index))
        bridge_misuse(L, "the options must be a table, not %s", luaL_typename(L, index));
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "[1]";
        if (text_index(names, key) < 0)
            bridge_misuse(L, "unknown key \"%s\"%s", key,
                          text_suggest(&bridge_of(L)->scratch, key, names));
    }
}

bool option_push(lua_State *L, int index, const char *name) {
    if (!lua_istable(L, index))
        return false;
    luaL_checkstack(L, 4, NULL);
    lua_pushstring(L, name);
    if (lua_rawget(L, index) != LUA_TNIL)
        return true;
    lua_pop(L, 1);
    return false;
}

bool option_flag(lua_State *L, int index, const char *name) {
    if (!option_push(L, index, name))
        return false;
    if (!lua_isboolean(L, -1))
        bridge_misuse(L, "`%s` must be true or false, not %s", name, luaL_typename(L, -1));
    return lua_toboolean(L, -1);
}

lua_Integer option_integer(lua_State *L, int index, const char *name) {
    int is_integer = true;
    lua_Integer number = option_push(L, index, name) ? lua_tointegerx(L, -1, &is_integer) : 0;
    if (!is_integer)
        bridge_misuse(L, "`%s` must be a whole number", name);
    return number;
}

const char *option_text(lua_State *L, int index, const char *name) {
    return option_push(L, index, name) ? argument_text(L, -1, name) : NULL;
}

Millis option_duration(lua_State *L, int index, const char *name) {
    if (!option_push(L, index, name))
        return 0;
    Millis duration = argument_duration(L, -1, name);
    return duration ? duration : 1;
}

const char *const *option_headers(lua_State *L, int index, Arena *arena) {
    Strings lines = {0};
    const Value *headers =
        option_push(L, index, "headers") ? values_check(L, -1, arena, "headers") : NULL;
    if (headers && !value_is(headers, VALUE_OBJECT))
        bridge_misuse(L, "`headers` must be a table of values by their names");
    EACH_MEMBER (header, headers)
        PUSH(arena, &lines,
             arena_printf(arena, "%s: %s", header->key, json_plain(arena, header->value)));
    return lines.items;
}
