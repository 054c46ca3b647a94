/* What each of the libraries that are preloaded beside the shim exports. */
#ifndef HAZARDS_NEIGHBOUR_H
#define HAZARDS_NEIGHBOUR_H

struct neighbour_counts {
    long allocations, frees;
};

#ifdef __cplusplus
extern "C" {
#endif

extern struct neighbour_counts neighbour_counts;

#ifdef __cplusplus
}
#endif

#endif
