#include "client/pmugate-marker.h"
#include "tests/bench/markers/subject.h"

void subject_open(void)
{
}

void subject_close(void)
{
}

void *subject_prepare(char *name)
{
	struct pmg_region *region = PMG_REGION_GET(name);

	PMG_REGION_BEGIN(region);
	PMG_REGION_END(region);
	return region;
}

void subject_step(void *region)
{
	step_start();
	PMG_REGION_BEGIN(region);
	PMG_REGION_END(region);
	step_stop();
}
