#include "client/cli/run/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "arch/unit.h"

/* Slurm numbers its batch, extern and interactive steps above this. */
#define SLURM_LAST_NORMAL_STEP 0xfffffff0ULL
#define MAX_DIGITS 9

static const char *text_of(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value && *value ? value : NULL;
}

static long number_of(const char *variable)
{
	const char *text = text_of(variable);

	if (!text || strlen(text) > MAX_DIGITS || text[strspn(text, "0123456789")])
		return -1;
	return strtol(text, NULL, 10);
}

/* SLURM_PROCID would not do: a batch script has it too. `srun --pty` starts a shell. */
static bool in_slurm_step(void)
{
	const char *step = text_of("SLURM_STEP_ID");

	return step && strtoull(step, NULL, 10) <= SLURM_LAST_NORMAL_STEP &&
	       !text_of("SLURM_PTY_PORT");
}

/*
 * The first that applies is ours. Slurm comes late, since an mpirun inside a job starts its
 * helpers with srun, and the ranks inherit a SLURM_PROCID that numbers those.
 */
static const struct launcher {
	const char *rank, *local_rank, *size;
	bool (*applies)(void); /* by default, if @rank is set */
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE" },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE" },
	{ "PALS_RANKID", "PALS_LOCAL_RANKID" },	       /* HPE Cray */
	{ "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE" }, /* MPICH, Intel MPI, srun --mpi=pmi2 */
	{ "PMIX_RANK" },			       /* srun --mpi=pmix, among others */
	{ "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", in_slurm_step },
};

static const struct launcher *const slurm = &launchers[PMG_COUNT(launchers) - 1];

static const struct launcher *find_launcher(void)
{
	static const struct launcher none;

	for (const struct launcher *l = launchers; l < launchers + PMG_COUNT(launchers); l++)
		if (l->applies ? l->applies() : text_of(l->rank) != NULL)
			return l;
	return &none;
}

bool launcher_started_us(void)
{
	return find_launcher()->rank != NULL;
}

long launcher_rank(void)
{
	return number_of(find_launcher()->rank);
}

/* srun sets PMI_RANK or PMIX_RANK too, but tells the rest in its own words. */
static const struct launcher *find_details(void)
{
	const struct launcher *launcher = find_launcher();

	if (!text_of(launcher->local_rank) && in_slurm_step() &&
	    number_of(slurm->rank) == number_of(launcher->rank))
		return slurm;
	return launcher;
}

long launcher_local_rank(void)
{
	return number_of(find_details()->local_rank);
}

long launcher_size(void)
{
	long size = number_of(find_launcher()->size);

	return size >= 0 ? size : number_of(find_details()->size);
}

const char *launcher_job(void)
{
	static const char *const variables[] = {
		"SLURM_JOB_ID", "PBS_JOBID",	  "LSB_JOBID",
		"PALS_APID",	"PMIX_NAMESPACE", /* Open MPI's mpirun */
	};

	for (size_t i = 0; i < PMG_COUNT(variables); i++)
		if (text_of(variables[i]))
			return text_of(variables[i]);
	return NULL;
}

const char *launcher_step(void)
{
	const char *step = text_of(find_details() == slurm ? "SLURM_STEP_ID" : "PMIX_NAMESPACE");

	return step == launcher_job() ? NULL : step;
}
