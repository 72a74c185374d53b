/*
 * How Fortran calls a subroutine without bind(C): the symbol is in lower case with a trailing
 * underscore, and the length of a string follows the other arguments. Compilers pass that as an int
 * or as a size_t, in a register, so an int serves both.
 */
#pragma once

#include <string.h>

#include "client/pmugate-marker.h"

#define FORTRAN_SUBROUTINE(name, ...)                                     \
	__attribute__((visibility("default"))) void name##_(__VA_ARGS__); \
	void name##_(__VA_ARGS__)

/* One byte over the limit, so that a name that is too long is refused rather than cut. */
struct fortran_name {
	char text[PMG_MAX_REGION_NAME + 2];
};

static inline const char *fortran_name(struct fortran_name *name, const char *padded, int length)
{
	size_t n = length > 0 ? (size_t)length : 0;

	while (n && padded[n - 1] == ' ')
		n--;
	if (n >= sizeof(name->text))
		n = sizeof(name->text) - 1;
	memcpy(name->text, padded, n);
	name->text[n] = '\0';
	return name->text;
}
