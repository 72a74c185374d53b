/* Standard input for a command that runs several times, and must read the same each time. */
#pragma once

#include <sys/types.h>

struct input {
	off_t start; /* of a file, which is rewound; or -1 */
	int source;  /* a pipe or socket, which can be read only once; or -1 */
	int spool;   /* what has been read from it so far */
	pid_t feeder;
};

/* These return 0 or -errno. Terminals and other devices are left as they are. */
int input_open(struct input *input);
/* Makes our stdin what the next run is to inherit. */
int input_rewind(struct input *input);
/* After a run. A failure means that it may have missed some of its input. */
int input_finish(struct input *input);

void input_close(struct input *input);
