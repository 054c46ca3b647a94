// The problem that both halo examples solve: a ring of cells, split between the ranks, is smoothed
// several times. Each rank keeps two generations of its part, which take turns as old and new.
#ifndef HALO_RING_H
#define HALO_RING_H

#include <mpi.h>

#include <cstdio>
#include <vector>

constexpr int cells = 64;        // of one rank
constexpr int width = cells + 2; // of one generation, with a halo cell at each end
constexpr int steps = 10;

inline void require(bool ok, const char *problem) {
    if (!ok) {
        std::fprintf(stderr, "halo: %s\n", problem);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

inline double initial(int cell) { return cell * cell % 17; }

inline std::vector<double> first_generations(int rank) {
    std::vector<double> u(2 * width);
    for (int i = 0; i < cells; i++)
        u[1 + i] = initial(rank * cells + i);
    return u;
}

// Smooths the whole ring on the CPU. Quarters of small integers are exact, so the GPU must match.
inline void check_answer(const double *u, int rank, int ranks) {
    const int n = ranks * cells;
    std::vector<double> now(n), next(n);
    for (int i = 0; i < n; i++)
        now[i] = initial(i);
    for (int step = 0; step < steps; step++, now.swap(next))
        for (int i = 0; i < n; i++)
            next[i] = 0.25 * (now[(i + n - 1) % n] + 2 * now[i] + now[(i + 1) % n]);

    for (int i = 0; i < cells; i++)
        require(u[steps % 2 * width + 1 + i] == now[rank * cells + i], "wrong answer");
    std::printf("rank %d: all %d cells are right after %d steps\n", rank, cells, steps);
}

#endif
