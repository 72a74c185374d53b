#!/bin/sh
# Makes a small Debian root in the folder $1, from the host's own source of its release.
set -eu

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Component: main' | head -n 1)
[ -n "$mirror" ] || { echo "apt has no source for $release; run apt-get update" >&2; exit 1; }

# The libraries are here so that dpkg alone can install our packages; it still checks that they suffice.
packages=systemd,udev,kmod,libcap2,libseccomp2,libpci3,libinih1,libjansson4,libpfm4,libfuse3-3,libzydis4.0
# The cases of test-boot run a Slurm of one node.
packages=$packages,dbus,munge,slurmctld,slurmd,slurm-client,iproute2

rm -rf "$1" "$1.new"
mmdebstrap --quiet --mode=root --variant=essential --include="$packages" \
	--dpkgopt='path-exclude=/usr/share/locale/*' "$release" "$1.new" "$mirror"
mv "$1.new" "$1"
