#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "accessd/sandbox/sandbox.h"

/* The user's own groups are kept, since one of them may be what lets it see /proc under hidepid. */
static bool become(uid_t uid, gid_t gid)
{
	const struct passwd *user = getpwuid(uid);

	/* This needs CAP_SETPCAP. Without it the set stays, harmless under no_new_privs. */
	for (cap_value_t cap = 0; cap_drop_bound(cap) == 0; cap++)
		;
	return (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 &&
	       setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0;
}

void privileges_drop(uid_t uid, gid_t gid)
{
	cap_t none = cap_init();

	if (geteuid() == 0 && !become(uid, gid))
		fatal("cannot change to uid %u: %m", uid);
	if (!none || cap_set_proc(none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		fatal("cannot drop privileges: %m");
	cap_free(none);
}
