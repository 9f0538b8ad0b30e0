/* FFTW's real transform of a cube, with a measured plan. Prints one line of JSON.
 *
 *     real CASE --threads N --size N          CASE is real or real-inverse
 *
 * With -DWITH_MPI it uses FFTW-MPI, and leaves the spectrum transposed as halofield does.
 * The inverse may spoil its input, which is restored between the timed runs. */

#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef WITH_MPI
#include <fftw3-mpi.h>
#endif

enum { WARM_UPS = 3, ROUNDS = 21 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double noise(unsigned long long key) {
    key = (key + 1) * 0x9e3779b97f4a7c15ULL;
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ULL;
    return (key >> 11) * 0x1p-53 - 0.5;
}

int main(int count, char **words) {
    if (count != 6 || strcmp(words[2], "--threads") || strcmp(words[4], "--size")) {
        fprintf(stderr, "usage: real CASE --threads N --size N\n");
        return 2;
    }
    const int is_inverse = !strcmp(words[1], "real-inverse"), threads = atoi(words[3]);
    const ptrdiff_t n = atoi(words[5]), half = n / 2 + 1;
    ptrdiff_t planes = n, pitch = n, modes = n * n * half;
    int rank = 0;
#ifdef WITH_MPI
    int support;
    ptrdiff_t first, columns, first_column;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &support);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fftw_init_threads();
    fftw_mpi_init();
    pitch = 2 * half;
    modes = fftw_mpi_local_size_3d_transposed(n, n, half, MPI_COMM_WORLD, &planes, &first, &columns,
                                              &first_column);
#else
    fftw_init_threads();
#endif
    fftw_plan_with_nthreads(threads);
    double *u = fftw_alloc_real(2 * modes);
    fftw_complex *spectrum = fftw_alloc_complex(modes);
#ifdef WITH_MPI
    fftw_plan forward = fftw_mpi_plan_dft_r2c_3d(n, n, n, u, spectrum, MPI_COMM_WORLD,
                                                 FFTW_MEASURE | FFTW_MPI_TRANSPOSED_OUT);
    fftw_plan inverse = fftw_mpi_plan_dft_c2r_3d(
        n, n, n, spectrum, u, MPI_COMM_WORLD,
        (is_inverse ? FFTW_MEASURE : FFTW_ESTIMATE) | FFTW_MPI_TRANSPOSED_IN);
#else
    fftw_plan forward = fftw_plan_dft_r2c_3d(n, n, n, u, spectrum, FFTW_MEASURE);
    fftw_plan inverse =
        fftw_plan_dft_c2r_3d(n, n, n, spectrum, u, is_inverse ? FFTW_MEASURE : FFTW_ESTIMATE);
#endif

    double times[WARM_UPS + ROUNDS];
    for (int round = 0; round < WARM_UPS + ROUNDS; round++) {
        if (round == 0 || is_inverse || pitch != n)
            for (ptrdiff_t at = 0; at < planes * n * pitch; at++) u[at] = noise(at);
        if (is_inverse) fftw_execute(forward);
#ifdef WITH_MPI
        MPI_Barrier(MPI_COMM_WORLD);
#endif
        const double start = now();
        fftw_execute(is_inverse ? inverse : forward);
        times[round] = now() - start;
    }
    qsort(times + WARM_UPS, ROUNDS, sizeof(double), ascending);
    double seconds = times[WARM_UPS + ROUNDS / 2];

    if (!is_inverse) fftw_execute(inverse);
    for (ptrdiff_t at = 0; at < planes * n * pitch; at++) {
        if (at % pitch < n && !(fabs(u[at] / (n * n * n) - noise(at)) < 1e-12)) {
            fprintf(stderr, "the round trip is wrong\n");
            return 1;
        }
    }
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    if (rank == 0)
        printf("{\"name\":\"%s\",\"size\":%td,\"gb_per_second\":%.2f,\"seconds\":%.3e}\n", words[1],
               n, (8.0 * n + 16.0 * half) * n * n / seconds / 1e9, seconds);
    return 0;
}
