// Lua's tables do not remember where they were written. This finds the line again, by following
// a path such as "plugs[2].with.root" through the table that the config's text returns.
#pragma once

// The line of the deepest part of the path that is spelt out there, or 0.
int config_line_of(const char *source, const char *path);
