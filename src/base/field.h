/* A named array of state. One list of these drives both saving and loading. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum { FIELD_REAL, FIELD_FLOAT, FIELD_INT32, FIELD_INT64, FIELD_BYTE } FieldType;

static inline size_t field_size(FieldType type) {
    return type == FIELD_BYTE ? 1 : type == FIELD_FLOAT || type == FIELD_INT32 ? 4 : 8;
}

typedef struct {
    const char *name;
    FieldType type;
    void *data;
    int64_t count;    /* elements to save */
    int64_t capacity; /* elements that loading may fill */
} Field;
