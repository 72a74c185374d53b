/*
 * The kernels for one width. kernels.c includes this once for each, after it has defined NAMED,
 * VECTORS, WIDTH, TARGET and STREAM. Streams are volatile, so that every access is really made.
 */
#ifdef WIDTH

typedef double NAMED(doubles) __attribute__((vector_size(WIDTH)));
typedef float NAMED(floats) __attribute__((vector_size(WIDTH)));

#define AT(stream) ((volatile NAMED(doubles) *)(stream))
#define FOR_EACH_VECTOR(i, bytes) \
	_Pragma("GCC unroll 8") for (size_t i = 0; i < (bytes) / WIDTH; i++)

TARGET static size_t NAMED(load)(char *const *streams, size_t bytes)
{
	char *a = streams[0];

	FOR_EACH_VECTOR(i, bytes)
	{
		(void)AT(a)[i];
	}
	return bytes;
}

TARGET static size_t NAMED(load4)(char *const *streams, size_t bytes)
{
	char *a = streams[0], *b = streams[1], *c = streams[2], *d = streams[3];

	FOR_EACH_VECTOR(i, bytes)
	{
		(void)AT(a)[i];
		(void)AT(b)[i];
		(void)AT(c)[i];
		(void)AT(d)[i];
	}
	return 4 * bytes;
}

TARGET static size_t NAMED(update)(char *const *streams, size_t bytes)
{
	char *a = streams[0];

	FOR_EACH_VECTOR(i, bytes)
	{
		AT(a)[i] = -AT(a)[i];
	}
	return 2 * bytes;
}

TARGET static size_t NAMED(add)(char *const *streams, size_t bytes)
{
	char *a = streams[0], *b = streams[1];

	FOR_EACH_VECTOR(i, bytes)
	{
		AT(a)[i] = AT(b)[i] - AT(a)[i];
	}
	return 3 * bytes;
}

/* The next three write past the caches, so that no line is read only to be written over. */

TARGET static size_t NAMED(store)(char *const *streams, size_t bytes)
{
	const NAMED(doubles) value = (NAMED(doubles)){ 0 } + addend;
	char *a = streams[0];

	FOR_EACH_VECTOR(i, bytes)
	{
		STREAM(&AT(a)[i], value);
	}
	return bytes;
}

TARGET static size_t NAMED(copy)(char *const *streams, size_t bytes)
{
	char *a = streams[0], *b = streams[1];

	FOR_EACH_VECTOR(i, bytes)
	{
		STREAM(&AT(a)[i], AT(b)[i]);
	}
	return 2 * bytes;
}

TARGET static size_t NAMED(triad)(char *const *streams, size_t bytes)
{
	char *a = streams[0], *b = streams[1], *c = streams[2];

	FOR_EACH_VECTOR(i, bytes)
	{
		STREAM(&AT(a)[i], AT(b)[i] - AT(c)[i]);
	}
	return 3 * bytes;
}

/* Each step of a chain is a multiplication and an addition, which become one FMA if there is one.
 */
#define FOR_EACH_CHAIN(i) _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++)
#define ARITHMETIC(name, vector, scalar)                                        \
	TARGET static size_t name(char *const *streams, size_t bytes)           \
	{                                                                       \
		const vector times = (vector){ 0 } + (scalar)factor;            \
		const vector plus = (vector){ 0 } + (scalar)addend;             \
		volatile vector end;                                            \
		vector chains[CHAINS];                                          \
                                                                                \
		(void)streams;                                                  \
		(void)bytes;                                                    \
		FOR_EACH_CHAIN(i) chains[i] = plus * (scalar)(i + 1);           \
		for (int step = 0; step < STEPS; step++) {                      \
			FOR_EACH_CHAIN(i) chains[i] = chains[i] * times + plus; \
		}                                                               \
		FOR_EACH_CHAIN(i) end = chains[i];                              \
		(void)end;                                                      \
		return (size_t)2 * STEPS * CHAINS * (WIDTH / sizeof(scalar));   \
	}

ARITHMETIC(NAMED(dp), NAMED(doubles), double)
ARITHMETIC(NAMED(sp), NAMED(floats), float)

static const struct kernel_set NAMED(set) = {
	.vectors = VECTORS,
	.traffic = {
		{ "load", NAMED(load), 1 },
		{ "update", NAMED(update), 1 },
		{ "add", NAMED(add), 2 },
		{ "load of 4 streams", NAMED(load4), 4, .is_for_memory = true },
		{ "streaming store", NAMED(store), 1, .is_for_memory = true },
		{ "streaming copy", NAMED(copy), 2, .is_for_memory = true },
		{ "streaming triad", NAMED(triad), 3, .is_for_memory = true },
	},
	.dp = { "multiply and add", NAMED(dp) },
	.sp = { "multiply and add", NAMED(sp) },
};

#undef ARITHMETIC
#undef FOR_EACH_CHAIN
#undef FOR_EACH_VECTOR
#undef AT
#undef NAMED
#undef VECTORS
#undef WIDTH
#undef TARGET
#undef STREAM
#endif
