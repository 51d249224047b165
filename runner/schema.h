// Schemas as data: their names, their soundness, and their form as JSON Schema.
#pragma once

#define PLUGRUN_IMPLEMENTATION

#include "base/value.h"
#include "runner/plugrun.h"

typedef plugrun_schema Schema;

extern const char *const schema_type_names[]; // by plugrun_type, ending with NULL
extern const Schema schema_secret_source;     // how a secret input is written in a config

Schema schema_of_fields(const Schema *fields);
const Schema *schema_field(const Schema *fields, const char *name);
const Schema *schema_of_member(const Schema *container, const char *key); // NULL if unknown
Strings schema_field_names(Arena *arena, const Schema *fields);
const Value *schema_default(Arena *arena, const Schema *schema);
// A value that fits, and is always the same. NULL for an optional one with no default.
const Value *schema_sample(Arena *arena, const Schema *schema, const char *name);

// Catches a plug author's mistakes, such as an enum with no choices.
MUST_CHECK Error *schema_check(const Schema *schema);

const Value *schema_to_json(Arena *arena, const Schema *schema);

#define FIELDS(...) ((const Schema[]){__VA_ARGS__, {0}})
