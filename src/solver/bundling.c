#include "solver/bundling.h"

#include <string.h>

typedef struct Link {
    int32_t first, second;
    int32_t next; /* among the links of the same likeness; 0 ends the list */
} Link;

void bundling_reserve(Bundling *bundling, int64_t capacity, Pool *pool) {
    *bundling =
        (Bundling){POOL_NEW(pool, Seat, capacity), POOL_NEW(pool, int32_t, capacity),
                   POOL_NEW(pool, Link, SIGNATURE * capacity + 1),
                   POOL_NEW(pool, int32_t, 4 * capacity), POOL_NEW(pool, int32_t, capacity)};
}

static int likeness(const double *first, const double *second) {
    int equal = 0;
    for (int k = 0; k < SIGNATURE; k++)
        equal += first[k] == second[k];
    return equal;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Columns meet where two neighbouring values of their signatures agree, as one alone would gather
 * all columns of a row. Each is linked to the last to come there. `lists` gets the first link of
 * each likeness. */
static void link_columns(const Bundling *bundling, const double *signatures, int32_t count,
                         int32_t *lists) {
    int bits = 65 - __builtin_clzll((uint64_t)count);
    int32_t links = 0;
    for (int k = 0; k < SIGNATURE; k++) {
        int l = (k + 1) % SIGNATURE;
        memset(bundling->table, 0, sizeof(int32_t) << bits);
        for (int32_t a = 1; a < count; a++) {
            const double *own = signatures + (int64_t)a * SIGNATURE;
            uint64_t key = bits_of(own[k]) ^ bits_of(own[l]) >> 29;
            int32_t *last = bundling->table + (key * 0x9e3779b97f4a7c15 >> (64 - bits)), b = *last;
            const double *other = signatures + (int64_t)b * SIGNATURE;
            *last = a;
            if (key == 0 || other[k] != own[k] || other[l] != own[l])
                continue;
            int32_t *list = lists + likeness(own, other);
            bundling->links[++links] = (Link){b, a, *list};
            *list = links;
        }
    }
}

static int32_t leader_of(const int32_t *leaders, int32_t a) {
    while (leaders[a] != a)
        a = leaders[a];
    return a;
}

/* A bundle's leader is its first position, and holds its size meanwhile. */
static void join(Bundling *bundling, Link link) {
    int32_t a = leader_of(bundling->leaders, link.first),
            b = leader_of(bundling->leaders, link.second);
    int size = bundling->seats[a].size + bundling->seats[b].size;
    if (a == b || size > BUNDLE)
        return;
    bundling->leaders[a > b ? a : b] = a > b ? b : a;
    bundling->seats[a > b ? b : a].size = (int16_t)size;
}

void bundling_choose(Bundling *bundling, const double *signatures, int32_t count) {
    enum { LEAST_LIKENESS = 6 };
    Seat *seats = bundling->seats;
    int32_t lists[SIGNATURE + 1] = {0}, *taken = bundling->table, next = 0;
    link_columns(bundling, signatures, count, lists);
    for (int32_t a = 0; a < count; a++) {
        bundling->leaders[a] = a;
        seats[a].size = 1;
    }

    for (int equal = SIGNATURE; equal >= LEAST_LIKENESS; equal--)
        for (int32_t link = lists[equal]; link != 0; link = bundling->links[link].next)
            join(bundling, bundling->links[link]);
    for (int32_t a = 0; a < count; a++) {
        int32_t leader = leader_of(bundling->leaders, a);
        if (leader == a) {
            seats[a].first = next;
            next += seats[a].size;
            taken[a] = 0;
        }
        seats[a] = (Seat){seats[leader].first, seats[leader].size, (int16_t)taken[leader]++};
    }
    bundling_restore(bundling, count);
}

void bundling_restore(Bundling *bundling, int64_t count) {
    for (int32_t a = 0; a < count; a++)
        bundling->members[bundling->seats[a].first + bundling->seats[a].slot] = a;
}
