/* Runs an example's work on mapped memory and on hipMalloc memory in turn, as users would write
   each. The program includes the example's source. */
#ifndef BENCH_VERSIONS_H
#define BENCH_VERSIONS_H

#include "measure.h"

#include <ctime>

inline double thread_time() {
    timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1e9 + used.tv_nsec;
}

/* `work` gets the host's address of `data`, which is mapped meanwhile. */
template <class Work> void on_mapped_memory(std::vector<double> &data, Work work) {
    double *host = data.data();
#pragma omp target data map(tofrom : host[0 : data.size()])
    work(host);
}

template <class Work> void on_hip_memory(std::vector<double> &data, Work work) {
    const int gpu = omp_get_default_device();
    const size_t size = data.size() * sizeof(double);
    double *host = data.data();
    void *block = nullptr;
    CHECK_HIP(hipMalloc(&block, size));
    CHECK_EQ(omp_target_associate_ptr(host, block, size, 0, gpu), 0);
#pragma omp target update to(host[0 : data.size()])
    work(host);
#pragma omp target update from(host[0 : data.size()])
    CHECK_EQ(omp_target_disassociate_ptr(host, gpu), 0);
    CHECK_HIP(hipFree(block));
}

/* Each round starts from `input`, and all must end with the same data. */
template <class Work>
void compare_versions(const std::string &name, const std::vector<double> &input, bool prints, int rounds, Work work) {
    std::vector<const char *> series = {"native", "control", "omphip"};
    std::vector<double> expected = input;
    on_hip_memory(expected, work);
    CHECK(expected != input);
    std::mt19937 order(1);
    for (int round = 0; round < rounds; ++round) {
        std::shuffle(series.begin(), series.end(), order);
        for (const std::string which : series) {
            std::vector<double> data = input;
            const double packets_before = on_simulator() ? packets() : 0, start = thread_time();
            which == "omphip" ? on_mapped_memory(data, work) : on_hip_memory(data, work);
            if (prints)
                sample(name, which.c_str(), thread_time() - start);
            if (prints && on_simulator())
                sample("packets: " + name, which.c_str(), packets() - packets_before);
            CHECK(data == expected);
        }
    }
}

#endif
