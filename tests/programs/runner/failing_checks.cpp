// Cases that must fail, for the scenario that tests the harness. They are indented so that the
// runner does not collect them.
//@ openmp: none
//@ hip: none
#include <check.h>

#include <cmath>
#include <cstdlib>

// clang-format off
    CASE(condition) { CHECK(1 > 2); }
    CASE(equality) { CHECK_EQ(2 + 2, 5); }
    CASE(not_a_number) { CHECK_NEAR(NAN, 1.0, 0.5); }
    CASE(bytes) { CHECK_SAME((Bytes{1, 2, 3}), Bytes{1, 2, 9}); }
    CASE(length) { CHECK_SAME(Bytes(2), Bytes(3)); }
    CASE(filled) { CHECK_FILLED("\7\10\11", 7, 3); }
    CASE(crash) { std::abort(); }
    CASE(skip) { SKIP("for cause %d", 7); }
// clang-format on
