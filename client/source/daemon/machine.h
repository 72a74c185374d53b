/* The machine and its boxes, from the daemon's replies. */
#pragma once

#include "client/machine/machine.h"
#include "client/source/daemon/reply.h"

/* From the reply to WIRE_HELLO. Release it with free(). */
int pmg_machine_parse(const struct pmg_reply *reply, struct pmg_machine **machine,
		      struct pmg_error *err);

/* From the reply to WIRE_INFO, less units that we do not know. Release it with free(). */
int pmg_boxes_parse(const struct pmg_reply *reply, const struct pmg_machine *machine,
		    struct pmg_boxes **boxes, struct pmg_error *err);
