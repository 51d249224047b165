#include "lua/schemas.h"

#include "base/json.h"
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/values.h"

#define SCHEMA_TYPE "plugrun.schema"

const Schema *schemas_check(lua_State *L, int index, const char *what) {
    const Schema *schema = luaL_testudata(L, index, SCHEMA_TYPE);
    if (!schema)
        bridge_misuse(L, "%s must be a schema, such as s.string() or s.object({ ... }), not %s%s",
                      what, lua_isnoneornil(L, index) ? "" : "a ", luaL_typename(L, index));
    return schema;
}

static const Schema *take_items(lua_State *L, Arena *arena) {
    Schema *items = NEW(arena, Schema);
    *items = *schemas_check(L, 1, "what it holds");
    return items;
}

static const Schema *take_fields(lua_State *L, Arena *arena) {
    Strings names = {0};
    luaL_checktype(L, 1, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            bridge_misuse(L, "an object's fields must have names");
        PUSH(arena, &names, arena_string(arena, lua_tostring(L, -2)));
    }
    strings_sort(&names);
    Schema *fields = arena_zeroed(arena, (names.count + 1) * sizeof *fields);
    for (size_t i = 0; i < names.count; i++) {
        lua_getfield(L, 1, names.items[i]);
        fields[i] = *schemas_check(L, -1, names.items[i]);
        fields[i].name = names.items[i];
        lua_pop(L, 1);
    }
    return fields;
}

static const double *take_bound(lua_State *L, int options, const char *name, plugrun_type type) {
    if (!option_push(L, options, name))
        return NULL;
    if (type != PLUGRUN_DURATION && lua_type(L, -1) != LUA_TNUMBER)
        bridge_misuse(L, "`%s` must be a number", name);
    double *bound = NEW(&bridge_of(L)->arena, double);
    *bound =
        type == PLUGRUN_DURATION ? (double)argument_duration(L, -1, name) : lua_tonumber(L, -1);
    return bound;
}

static void take_options(lua_State *L, int options, Schema *schema) {
    Arena *arena = &bridge_of(L)->arena;
    const char *special = schema->type == PLUGRUN_PATH     ? "relativeToCwd"
                          : schema->type == PLUGRUN_STRING ? "script"
                                                           : NULL;
    options_check(L, options,
                  PLUGRUN_LIST("optional", "default", "description", "min", "max", "volatile",
                               special, schema->type == PLUGRUN_STRING ? "url" : NULL));
    schema->url = option_flag(L, options, "url");
    schema->optional = option_flag(L, options, "optional");
    schema->is_volatile = option_flag(L, options, "volatile");
    schema->relative_to_cwd = option_flag(L, options, "relativeToCwd");
    schema->script = option_flag(L, options, "script");
    schema->description = arena_string(arena, option_text(L, options, "description"));
    schema->min = take_bound(L, options, "min", schema->type);
    schema->max = take_bound(L, options, "max", schema->type);
    if (option_push(L, options, "default"))
        schema->default_json = json_print(arena, values_check(L, -1, arena, "default"));
}

static int construct(lua_State *L) {
    Arena *arena = &bridge_of(L)->arena;
    Schema schema = {.type = (plugrun_type)lua_tointeger(L, lua_upvalueindex(1))};
    lua_settop(L, 2);
    if (schema.type == PLUGRUN_ENUM)
        schema.choices = argument_words(L, 1, arena, "an enum's choices");
    else if (schema.type == PLUGRUN_ARRAY || schema.type == PLUGRUN_MAP)
        schema.items = take_items(L, arena);
    else if (schema.type == PLUGRUN_OBJECT)
        schema.fields = take_fields(L, arena);
    take_options(L, schema.choices || schema.items || schema.fields ? 2 : 1, &schema);
    *(Schema *)lua_newuserdatauv(L, sizeof schema, 0) = schema;
    luaL_setmetatable(L, SCHEMA_TYPE);
    return 1;
}

static int to_json_schema(lua_State *L) {
    const Schema *schema = schemas_check(L, 1, "its argument");
    Arena *scratch = &bridge_of(L)->scratch;
    arena_reset(scratch);
    bridge_check(L, schema_check(schema));
    values_push(L, schema_to_json(scratch, schema));
    return 1;
}

void schemas_push_library(lua_State *L) {
    luaL_newmetatable(L, SCHEMA_TYPE);
    lua_pop(L, 1);
    lua_createtable(L, 0, PLUGRUN_OBJECT + 2);
    for (int type = 0; schema_type_names[type]; type++) {
        lua_pushinteger(L, type);
        lua_pushcclosure(L, construct, 1);
        lua_setfield(L, -2, schema_type_names[type]);
    }
    lua_pushcfunction(L, to_json_schema);
    lua_setfield(L, -2, "toJsonSchema");
}
