// The real hipFFT on OpenMP's memory. rocFFT compiles its kernels as the program runs.
//@ needs: hipfft
//@ link: -lhipfft
#include "numbers.h"

#include <complex>
#include <hipfft/hipfft.h>

#define CHECK_FFT(...) CHECK_EQ(__VA_ARGS__, HIPFFT_SUCCESS)

// The transform by its definition. Real and imaginary parts alternate.
static Numbers transform_on_cpu(const Numbers &signal) {
    const size_t n = signal.size() / 2;
    Numbers spectrum;
    for (size_t k = 0; k < n; ++k) {
        std::complex<double> sum;
        for (size_t j = 0; j < n; ++j)
            sum += std::complex(signal[2 * j], signal[2 * j + 1]) *
                   std::polar(1.0, -2 * M_PI * (j * k % n) / n);
        spectrum.insert(spectrum.end(), {sum.real(), sum.imag()});
    }
    return spectrum;
}

//@ origins: map
//@ only: small|map
//@ support: hipFFT, a complex transform
CASE(fourier_transform) {
    constexpr int N = 16;
    const Numbers signal = numbers(2 * N, 1);
    const Buffer input(bytes_of(signal)), output(input.size);
    hipfftHandle plan;
    CHECK_FFT(hipfftPlan1d(&plan, N, HIPFFT_Z2Z, 1));
    CHECK_FFT(hipfftExecZ2Z(plan, input.as<hipfftDoubleComplex>(), output.as<hipfftDoubleComplex>(),
                            HIPFFT_FORWARD));
    check_holds(output, transform_on_cpu(signal), "hipfftExecZ2Z", 1e-9);
    CHECK_FFT(hipfftDestroy(plan));
}
