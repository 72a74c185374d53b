/* One set of kernels for each width of vectors, all from the text of kernel_set.h. */
#include "client/cli/peaks/kernels.h"

/* Enough independent chains to fill two pipelines of six stages, and few enough for 16 registers.
 */
#define CHAINS 12
#define STEPS 4096

/* The compiler must not know these, or it could work the chains out beforehand. */
static volatile double factor = 0.5, addend = 0.25;

#ifdef __x86_64__
#include <immintrin.h>

#define NAMED(name) name##_avx512
#define VECTORS "AVX-512"
#define WIDTH 64
#define TARGET __attribute__((target("avx512f")))
#define STREAM(to, value) _mm512_stream_pd((double *)(to), (__m512d)(value))
#include "client/cli/peaks/kernel_set.h"

#define NAMED(name) name##_avx
#define VECTORS "AVX with FMA"
#define WIDTH 32
#define TARGET __attribute__((target("avx,fma")))
#define STREAM(to, value) _mm256_stream_pd((double *)(to), (__m256d)(value))
#include "client/cli/peaks/kernel_set.h"

#define STREAM(to, value) _mm_stream_pd((double *)(to), (__m128d)(value))
#else
#define STREAM(to, value) (*(to) = (value))
#endif

#define NAMED(name) name##_portable
#define VECTORS "128-bit vectors"
#define WIDTH 16
#define TARGET
#include "client/cli/peaks/kernel_set.h"

const struct kernel_set *kernels_for_this_cpu(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		return &set_avx512;
	if (__builtin_cpu_supports("avx") && __builtin_cpu_supports("fma"))
		return &set_avx;
#endif
	return &set_portable;
}
