/* The subroutines of likwid.f90. */
#include "client/bindings/fortran.h"
#include "client/bindings/likwid/likwid-marker.h"

FORTRAN_SUBROUTINE(likwid_markerinit, void)
{
	likwid_markerInit();
}

FORTRAN_SUBROUTINE(likwid_markerthreadinit, void)
{
	likwid_markerThreadInit();
}

FORTRAN_SUBROUTINE(likwid_markerclose, void)
{
	likwid_markerClose();
}

FORTRAN_SUBROUTINE(likwid_markernextgroup, void)
{
	likwid_markerNextGroup();
}

FORTRAN_SUBROUTINE(likwid_markerregisterregion, const char *text, int length)
{
	struct fortran_name name;

	likwid_markerRegisterRegion(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(likwid_markerstartregion, const char *text, int length)
{
	struct fortran_name name;

	likwid_markerStartRegion(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(likwid_markerstopregion, const char *text, int length)
{
	struct fortran_name name;

	likwid_markerStopRegion(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(likwid_markerresetregion, const char *text, int length)
{
	struct fortran_name name;

	likwid_markerResetRegion(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(likwid_markerwritefile, const char *text, int length)
{
	struct fortran_name name;

	likwid_markerWriteFile(fortran_name(&name, text, length));
}

FORTRAN_SUBROUTINE(likwid_markergetregion, const char *text, int *n_events, double *events,
		   double *seconds, int *calls, int length)
{
	struct fortran_name name;

	likwid_markerGetRegion(fortran_name(&name, text, length), n_events, events, seconds, calls);
}
