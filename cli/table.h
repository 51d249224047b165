// Columns that line up.
#pragma once

#include "cli/style.h"

#include <stdio.h>

enum { MOST_COLUMNS = 10 };

typedef struct {
    const char *cells[MOST_COLUMNS];
    Style styles[MOST_COLUMNS];
} Row;

typedef struct {
    Arena *arena;
    int indent;
    LIST(Row) rows;
} Table;

Row *table_add(Table *table, const char *const *cells); // the row lasts until the next is added
void table_add_header(Table *table, const char *const *cells);
void table_drop_empty_columns(Table *table); // those with nothing under the header
void table_print(const Table *table, FILE *to);
