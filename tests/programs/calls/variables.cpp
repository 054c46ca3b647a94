// The global variables that trials use as symbols.
#include "trial.h"

using Variable = unsigned char[BLOCK_SIZE];

#define EACH_VARIABLE(apply)                                                                       \
    apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7) apply(8)
#define DEFINE(number) Variable variable_##number;
#define NAME(number) variable_##number,

#pragma omp begin declare target
EACH_VARIABLE(DEFINE)
Variable spare;
#pragma omp end declare target

namespace {

unsigned char *const VARIABLES[] = {EACH_VARIABLE(NAME)};
size_t taken = 0;

Block of_openmp(unsigned char *symbol) {
    // LLVM loads the variables with the program's first target construct.
#pragma omp target update to(spare[0 : 1])
    void *data = omp_get_mapped_ptr(symbol, 0);
    CHECK(data != nullptr && data != symbol);
    return {Place::Variable, static_cast<unsigned char *>(data), symbol, {}, {}};
}

Block of_hip(HipVariable variable, Place place) {
    void *data = nullptr;
    const void *symbol = symbol_of(variable);
    CHECK_HIP(hipGetSymbolAddress(&data, symbol));
    return {place, static_cast<unsigned char *>(data), symbol_of(variable), {}, {}};
}

} // namespace

void take_fresh_variable() { CHECK(++taken <= sizeof VARIABLES / sizeof *VARIABLES); }

Block current_variable(bool control) {
    CHECK(taken > 0);
    return control ? of_hip(HipVariable::Device, Place::Variable) : of_openmp(VARIABLES[taken - 1]);
}

Block spare_variable(bool control) {
    return control ? of_hip(HipVariable::SpareDevice, Place::Variable) : of_openmp(spare);
}

Block hip_constant() { return of_hip(HipVariable::Constant, Place::HipConstant); }
