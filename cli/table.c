#include "cli/table.h"

#include <sys/param.h>

Row *table_add(Table *table, const char *const *cells) {
    Row row = {0};
    for (size_t i = 0; i < MOST_COLUMNS && cells[i]; i++)
        row.cells[i] = harmless(table->arena, cells[i], false);
    PUSH(table->arena, &table->rows, row);
    return &table->rows.items[table->rows.count - 1];
}

void table_add_header(Table *table, const char *const *cells) {
    Row *row = table_add(table, cells);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        row->styles[i] = BOLD;
}

static int width_of(const char *text) {
    int width = 0;
    for (; text && *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void table_print(const Table *table, FILE *to) {
    int widths[MOST_COLUMNS] = {0};
    EACH (row, &table->rows)
        for (size_t i = 0; i < MOST_COLUMNS; i++)
            widths[i] = MAX(widths[i], width_of(row->cells[i]));
    EACH (row, &table->rows) {
        int gap = table->indent;
        for (size_t i = 0; i < MOST_COLUMNS && row->cells[i]; i++) {
            if (*row->cells[i]) {
                fprintf(to, "%*s%s", gap, "",
                        styled(table->arena, fileno(to), row->styles[i], row->cells[i]));
                gap = 0;
            }
            gap += widths[i] - width_of(row->cells[i]) + 2;
        }
        fputc('\n', to);
    }
}

void table_drop_empty_columns(Table *table) {
    for (size_t column = MOST_COLUMNS; column--;) {
        bool used = false;
        for (size_t i = 1; i < table->rows.count; i++)
            used |= width_of(table->rows.items[i].cells[column]) > 0;
        EACH (row, &table->rows) {
            for (size_t i = column; i < MOST_COLUMNS && !used; i++) {
                row->cells[i] = i + 1 < MOST_COLUMNS ? row->cells[i + 1] : NULL;
                row->styles[i] = i + 1 < MOST_COLUMNS ? row->styles[i + 1] : PLAIN;
            }
        }
    }
}
