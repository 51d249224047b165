// Running spec files with nothing else installed. The runner itself is the Lua beside this file.
#pragma once

#include "host/host.h"

// The *_spec.lua files in these folders, and these files whatever their names.
MUST_CHECK Error *specs_find(Arena *arena, const Strings *paths, Strings *files);

extern const char *const spec_formats[]; // ending with NULL

typedef struct {
    Strings files;
    const char *filter; // part of a test's full name; NULL for all
    const char *format;
    bool colour;
} SpecRun;

// Reports on standard output. It has passed if some test ran and none failed.
MUST_CHECK Error *specs_run(const SpecRun *run, bool *passed);
