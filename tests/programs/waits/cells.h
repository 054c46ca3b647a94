// The Async fills and copies whose return is measured: each call, with each pair of ends.
#ifndef WAITS_CELLS_H
#define WAITS_CELLS_H

#include <harness.h>

#include <functional>
#include <string>
#include <vector>

struct End {
    std::string name;
    char *data;
    int device; // OpenMP's number for it, or -1 for memory that the CPU can use.
};

struct Cell {
    std::string name;
    End target, source; // A fill has no source, and an array or a symbol no data.
    std::function<hipError_t(hipStream_t, int value)> queue;
    // Adds the same work to a graph. Empty where that is not measured.
    std::function<hipError_t(hipGraph_t, int value)> add_node;
    bool is_captured; // It is measured in a captured graph too.
};

// With `is_control`, HIP's own memory stands in for OpenMP's, under the same names.
std::vector<Cell> all_cells(bool is_control);

#endif
