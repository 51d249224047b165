#include "lua/module.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "lua/adapter.h"
#include "lua/arguments.h"
#include "lua/plug.h"
#include "lua/schemas.h"
#include "lua/values.h"

static int fail(lua_State *L) {
    const char *code = E_PLUG_ERROR, *kind = option_text(L, 1, "kind"), *message;
    if (kind && text_index(error_kind_names, kind) < 0)
        bridge_misuse(L, "\"%s\" is not a kind of failure%s", kind,
                      text_suggest(&bridge_of(L)->scratch, kind, error_kind_names));
    if (lua_istable(L, 1)) {
        const char *given = option_text(L, 1, "code");
        code = given ? given : code;
        lua_getfield(L, 1, "message");
    } else if (lua_gettop(L) > 1) {
        code = argument_text(L, 1, "the code");
        lua_settop(L, 2);
    }
    message = argument_text(L, lua_gettop(L) ? -1 : 1, "the message");
    bridge_raise(L, bridge_give_kind(L, 1, error_new(code, "%s", message)));
}

static Arena *fresh_scratch(lua_State *L) {
    Arena *scratch = &bridge_of(L)->scratch;
    arena_reset(scratch);
    return scratch;
}

static int json_encode(lua_State *L) {
    Arena *scratch = fresh_scratch(L);
    lua_pushstring(L, json_print(scratch, values_check(L, 1, scratch, "json.encode")));
    return 1;
}

static int json_decode(lua_State *L) {
    Bytes text;
    const Value *value = NULL;
    text.data = luaL_checklstring(L, 1, &text.size);
    bridge_check(L, error_context(json_parse(fresh_scratch(L), text, &value), "json.decode"));
    values_push(L, value);
    return 1;
}

static int hash(lua_State *L) {
    Bytes bytes;
    bytes.data = luaL_checklstring(L, 1, &bytes.size);
    lua_pushstring(L, hash_text(fresh_scratch(L), bytes));
    return 1;
}

static int json_array(lua_State *L) {
    if (lua_isnoneornil(L, 1))
        lua_newtable(L);
    else
        lua_settop(L, 1);
    luaL_checktype(L, -1, LUA_TTABLE);
    values_mark_array(L, -1);
    return 1;
}

int module_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"definePlug", plug_define},
                                         {"defineAdapter", adapter_define},
                                         {"fail", fail},
                                         {"hash", hash},
                                         {0}};
    static const luaL_Reg json[] = {
        {"encode", json_encode}, {"decode", json_decode}, {"array", json_array}, {0}};
    luaL_newlib(L, functions);
    luaL_newlib(L, json);
    values_push(L, value_null());
    lua_setfield(L, -2, "null");
    lua_setfield(L, -2, "json");
    schemas_push_library(L);
    lua_setfield(L, -2, "schema");
    return 1;
}

void module_refuse_late_require(lua_State *L, const char *name) {
    bridge_misuse(L,
                  "require(\"%s\") only works while the plug loads, so that the module can be "
                  "frozen with it; move it to the top of the file",
                  name);
}
