/* The subroutines of pmugate_marker.f90 that take a name. They are part of libpmugate-marker. */
#include "client/bindings/fortran.h"

FORTRAN_SUBROUTINE(pmg_begin, const char *text, int length)
{
	struct fortran_name name;

	pmg_marker_begin(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(pmg_end, const char *text, int length)
{
	struct fortran_name name;

	pmg_marker_end(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(pmg_region_get, const char *text, struct pmg_region **region, int length)
{
	struct fortran_name name;

	*region = pmg_region_get(fortran_name(&name, text, length));
}
