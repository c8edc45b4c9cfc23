#include "api/api.h"

#include <stdlib.h>
#include <string.h>

static void add(pf_facts *facts, const char *name, pf_fact_kind kind, const char *text,
                double number) {
    if (facts->count < PF_MOST_FACTS)
        facts->facts[facts->count++] = (pf_fact){name, kind, text ? strdup(text) : NULL, number};
}

void add_text(pf_facts *facts, const char *name, const char *text) {
    add(facts, name, PF_FACT_TEXT, text, 0);
}

void add_real(pf_facts *facts, const char *name, double value) {
    add(facts, name, PF_FACT_REAL, NULL, value);
}

void add_count(pf_facts *facts, const char *name, int64_t count) {
    add(facts, name, PF_FACT_COUNT, NULL, (double)count);
}

void add_flag(pf_facts *facts, const char *name, bool flag) {
    add(facts, name, PF_FACT_FLAG, NULL, flag);
}

void pf_facts_clear(pf_facts *facts) {
    while (facts->count > 0)
        free(facts->facts[--facts->count].text);
}
