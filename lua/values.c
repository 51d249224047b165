#include "lua/values.h"

#include "base/text.h"

#define ARRAY_TYPE "plugrun.array"

// A table may hold the same table or string many times over.
enum { MOST_VALUES = 4 << 20, MOST_TEXT = 64 << 20 };

void values_mark_array(lua_State *L, int index) {
    index = lua_absindex(L, index);
    luaL_newmetatable(L, ARRAY_TYPE);
    lua_setmetatable(L, index);
}

static void push_container(lua_State *L, const Value *value) {
    int count = (int)value_count(value), position = 0;
    bool array = value->kind == VALUE_ARRAY;
    lua_createtable(L, array ? count : 0, array ? 0 : count);
    if (array && !count)
        values_mark_array(L, -1);
    EACH_MEMBER (member, value) {
        values_push(L, member->value);
        if (array)
            lua_rawseti(L, -2, ++position);
        else
            lua_setfield(L, -2, member->key);
    }
}

void values_push(lua_State *L, const Value *value) {
    luaL_checkstack(L, 3, NULL);
    if (!value)
        lua_pushnil(L);
    else if (value->kind == VALUE_NULL)
        lua_pushlightuserdata(L, NULL);
    else if (value->kind == VALUE_BOOLEAN)
        lua_pushboolean(L, value->boolean);
    else if (value_is_integer(value))
        lua_pushinteger(L, value_integer(value));
    else if (value->kind == VALUE_NUMBER)
        lua_pushnumber(L, value->number);
    else if (value->kind == VALUE_STRING)
        lua_pushstring(L, value->string);
    else
        push_container(L, value);
}

static int refuse_assignment(lua_State *L) {
    luaL_getmetafield(L, 1, "__name");
    bridge_misuse(L, "%s is read-only", lua_tostring(L, -1));
}

static int next_in_table(lua_State *L) {
    lua_settop(L, 2);
    return lua_next(L, 1) ? 2 : 0;
}

int values_iterate(lua_State *L) {
    lua_pushcfunction(L, next_in_table);
    lua_insert(L, -2);
    return 2;
}

static int pairs_of_view(lua_State *L) {
    luaL_getmetafield(L, 1, "__index");
    return values_iterate(L);
}

void values_make_read_only(lua_State *L, const char *name) {
    lua_newtable(L);
    lua_createtable(L, 0, 4);
    luaL_setfuncs(
        L, (luaL_Reg[]){{"__newindex", refuse_assignment}, {"__pairs", pairs_of_view}, {0}}, 0);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__name");
    lua_rotate(L, -3, -1);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
}

// Replaces a read-only view on top with its table.
static void see_through(lua_State *L) {
    if (luaL_getmetafield(L, -1, "__newindex") == LUA_TNIL)
        return;
    bool is_view = lua_tocfunction(L, -1) == refuse_assignment;
    lua_pop(L, 1);
    if (is_view && luaL_getmetafield(L, -1, "__index") != LUA_TNIL)
        lua_replace(L, -2);
}

typedef struct {
    lua_State *L;
    Arena *arena;
    size_t taken, text;
    const char *place; // of the fault, built up from the inside
} Taking;

static Error *take(Taking *taking, int depth, const Value **value);

static Error *take_text(Taking *taking, int index, const char **text) {
    Bytes bytes;
    *text = bytes.data = lua_tolstring(taking->L, index, &bytes.size);
    if ((taking->text += bytes.size) > MOST_TEXT)
        return error_new(E_LIMIT, "the value has more than %d MiB of text", MOST_TEXT >> 20);
    return text_is_valid(bytes) ? NULL : error_new(E_BAD_INPUT, "the text is not valid UTF-8");
}

static Error *take_member(Taking *taking, int depth, Value *container, const char *key) {
    const Value *member = NULL;
    Error *error = take(taking, depth + 1, &member);
    if (!error)
        value_add(container, key, member);
    else if (!error_is(error, E_LIMIT))
        taking->place =
            key ? arena_printf(taking->arena, ".%s%s", key, taking->place)
                : arena_printf(taking->arena, "[%zu]%s", value_count(container) + 1, taking->place);
    lua_pop(taking->L, 1);
    return error;
}

static Error *take_array(Taking *taking, int depth, size_t count, const Value **value) {
    Value *array = value_array(taking->arena);
    for (size_t i = 1; i <= count; i++) {
        if (lua_rawgeti(taking->L, -1, (lua_Integer)i) == LUA_TNIL)
            return error_new(E_BAD_INPUT, "the list has a gap: item %zu is nil", i);
        TRY(take_member(taking, depth, array, NULL));
    }
    *value = array;
    return NULL;
}

static Error *take_object(Taking *taking, int depth, const Value **value) {
    Value *object = value_object(taking->arena);
    for (lua_pushnil(taking->L); lua_next(taking->L, -2);) {
        const char *key;
        TRY(take_text(taking, -2, &key));
        TRY(take_member(taking, depth, object, key));
    }
    value_sort(object);
    *value = object;
    return NULL;
}

static bool is_marked_array(lua_State *L) {
    if (!lua_getmetatable(L, -1))
        return false;
    luaL_getmetatable(L, ARRAY_TYPE);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return marked;
}

static Error *take_table(Taking *taking, int depth, const Value **value) {
    lua_State *L = taking->L;
    if (depth >= VALUE_MAX_DEPTH || !lua_checkstack(L, 4))
        return error_new(E_LIMIT, "the table holds itself, or is nested more than %d deep",
                         VALUE_MAX_DEPTH);
    see_through(L);
    size_t named = 0, others = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        ++*(lua_type(L, -2) == LUA_TSTRING ? &named : &others);
    if (named && others)
        return error_new(E_BAD_INPUT, "the table mixes named keys with list items");
    if (others || (!named && is_marked_array(L)))
        return take_array(taking, depth, others, value);
    return take_object(taking, depth, value);
}

// Takes what is on top of the stack.
static Error *take(Taking *taking, int depth, const Value **value) {
    lua_State *L = taking->L;
    const char *text;
    if (++taking->taken > MOST_VALUES)
        return error_new(E_LIMIT, "the table has more than %d values", MOST_VALUES);
    switch (lua_type(L, -1)) {
    case LUA_TBOOLEAN:
        *value = value_boolean(lua_toboolean(L, -1));
        return NULL;
    case LUA_TNUMBER:
        if (lua_isinteger(L, -1) && (lua_tointeger(L, -1) > (lua_Integer)VALUE_MAX_INTEGER ||
                                     lua_tointeger(L, -1) < -(lua_Integer)VALUE_MAX_INTEGER))
            return error_new(E_BAD_INPUT, "the integer is beyond 2^53; make it a string");
        return value_check(*value = value_number(taking->arena, lua_tonumber(L, -1)));
    case LUA_TSTRING:
        TRY(take_text(taking, -1, &text));
        *value = value_string(taking->arena, text);
        return NULL;
    case LUA_TTABLE:
        return take_table(taking, depth, value);
    default:
        *value = value_null();
        if (lua_islightuserdata(L, -1) && !lua_touserdata(L, -1))
            return NULL;
        return error_new(E_BAD_INPUT, "a %s is not data", luaL_typename(L, -1));
    }
}

Error *values_take(lua_State *L, int index, Arena *arena, const Value **value) {
    *value = NULL;
    if (lua_isnoneornil(L, index))
        return NULL;
    int top = lua_gettop(L);
    Taking taking = {L, arena, .place = ""};
    lua_pushvalue(L, index);
    Error *error = take(&taking, 0, value);
    lua_settop(L, top);
    return *taking.place ? error_context(error, "%s", taking.place + (*taking.place == '.'))
                         : error;
}

const Value *values_check(lua_State *L, int index, Arena *arena, const char *what) {
    const Value *value = NULL;
    bridge_check(L, error_context(values_take(L, index, arena, &value), "%s", what));
    return value;
}
