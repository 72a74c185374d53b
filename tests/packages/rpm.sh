#!/bin/bash
# Has rpm install, upgrade and remove the packages in a scratch root, and checks their scriptlets.
# The root has a shell and the real ldconfig. Stand-ins for systemd's commands note their calls.
# shellcheck source=tests/packages/common.sh
. "$(dirname "$0")/common.sh"

packages=("$build"/dist/pmugate-{,accessd-}[0-9]*.x86_64.rpm)

make_root() {
	rm -rf --one-file-system "$root"
	mkdir -p "$root"/{bin,dev,etc,sbin}
	cp "$(command -v busybox)" "$root/bin/sh"
	cp /sbin/ldconfig "$root/sbin"
	: >"$root/etc/ld.so.conf"
	for command in systemctl systemd-sysusers; do
		printf '%s\n' '#!/bin/sh' "echo $command \"\$*\" >>/calls" >"$root/bin/$command"
		chmod 755 "$root/bin/$command"
	done
}

# step NAME CALLS RPM-ARGUMENT...: rpm only warns of most scriptlets that fail.
# The rpm of Debian also warns against itself.
step() {
	local name=$1 expected=$2 said

	shift 2
	: >"$root/calls"
	said=$(rpm --root "$root" --nodeps "$@" 2>&1 | grep -v -e 'use Alien' -e 'However assuming') || true
	if [ -n "$said" ] || [ "$(cat "$root/calls")" != "$expected" ]; then
		printf 'FAILED %s\n%s\n' "$name" "$said"
		cat "$root/calls"
		exit 1
	fi
	echo "passed $name"
}

users='systemd-sysusers /usr/lib/sysusers.d/pmugate.conf'
make_root
step installation "$users"$'\nsystemctl --no-reload preset pmugate-accessd.service' \
	--install "${packages[@]}"
grep -q libpmugate "$root/etc/ld.so.cache"

echo '; the site has been here' >>"$root/etc/pmugate/accessd.conf"
cp "$root/etc/pmugate/accessd.conf" "$root/edited"
step upgrade "$users" --reinstall "${packages[@]}"
cmp "$root/etc/pmugate/accessd.conf" "$root/edited"

cp "$root/usr/share/pmugate/accessd.conf" "$root/etc/pmugate" # or rpm would save the edits
step removal 'systemctl --no-reload disable --now pmugate-accessd.service pmugate-monitor.service' \
	--erase pmugate pmugate-accessd
[ -z "$(find "$root/usr" ! -type d -path '*pmugate*')" ]
rm -rf --one-file-system "$root"
