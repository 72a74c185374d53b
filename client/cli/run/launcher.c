#include "client/cli/run/launcher.h"

#include <stdlib.h>

#include "arch/unit.h"

/* Slurm numbers its batch, extern and interactive steps above this. */
#define SLURM_LAST_NORMAL_STEP 0xfffffff0ULL

static const char *const rank_variables[] = {
	"OMPI_COMM_WORLD_RANK", /* Open MPI */
	"PMI_RANK",		/* MPICH, Intel MPI */
	"PMIX_RANK",		/* any PMIx launcher */
	"MV2_COMM_WORLD_RANK",	/* MVAPICH */
	"PALS_RANKID",		/* HPE Cray */
};

static bool is_set(const char *name)
{
	const char *value = getenv(name);

	return value && *value;
}

/* SLURM_PROCID would not do: a batch script has it too. `srun --pty` starts a shell. */
static bool in_slurm_step(void)
{
	const char *step = getenv("SLURM_STEP_ID");

	return step && *step && strtoull(step, NULL, 10) <= SLURM_LAST_NORMAL_STEP &&
	       !is_set("SLURM_PTY_PORT");
}

bool launcher_started_us(void)
{
	for (size_t i = 0; i < PMG_COUNT(rank_variables); i++)
		if (is_set(rank_variables[i]))
			return true;
	return in_slurm_step();
}
