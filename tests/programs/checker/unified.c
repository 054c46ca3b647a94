/* Needs XNACK, and without it faults although its array is mapped. */
#pragma omp requires unified_shared_memory

int main(void) {
    static int on_host[1024];
    int *x = on_host;
#pragma omp target map(tofrom : x[0 : 1024])
    x[0] = 7;
    return x[0] != 7;
}
