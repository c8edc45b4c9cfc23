/* A text output that appears whole or not at all. Local. */
#pragma once

#include "base/error.h"
#include "proxfit/commands.h"

/* As pf_text_file_open and its companions. A pipe or a device is written directly. */
pf_text_file *text_file_open(const char *path, pf_error *error);
FILE *text_file_stream(const pf_text_file *file);
bool text_file_close(pf_text_file *file, pf_error *error);
