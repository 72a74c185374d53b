#!/bin/bash
# Makes what a guest boots from: one of Debian's kernels, and a root with our programs.
# Its user sets $build and $root.
# shellcheck disable=SC2154

need_tools() {
	local tool

	for tool in busybox cpio setpriv apt-get "$@"; do
		command -v "$tool" >/dev/null && continue
		echo "No $tool. On Debian for x86-64, run:" \
			".ci/setup qemu-system-x86 busybox-static cpio linux-perf" >&2
		exit 1
	done
}

# Copies a program and its libraries.
add_program() {
	install -D "$1" "$root/usr/bin/${1##*/}"
	ldd "$1" | grep -o '/[^ ]*' | while read -r library; do
		# Our own libraries are found beside the program, wherever that is.
		case $library in
		*/libpmugate*) install -D "$library" "$root/usr/lib/${library##*/}" ;;
		*) [ -e "$root$library" ] || install -D "$library" "$root$library" ;;
		esac
	done
}

# make_root CASES PROGRAM...: the guest's first process will run the script CASES.
make_root() {
	local here=${BASH_SOURCE%/*} program

	rm -rf "$root"
	mkdir -p "$root"/{dev,etc,proc,run,sys,tmp,usr/share}
	install -D "$(command -v busybox)" "$root/bin/busybox"
	ln -s busybox "$root/bin/sh"
	install "$here/init.sh" "$root/init"
	cp "$1" "$root/main.sh"
	shift
	cp -r "$build/share/pmugate" "$root/usr/share"
	for program in "$@" "$(command -v setpriv)"; do
		add_program "$program"
	done
}

# pack_root KERNEL-FOLDER ARCHIVE: with the modules of that kernel.
pack_root() {
	cp "$1"/*.ko "$root"
	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$2"
}

# Prints the package that a metapackage stands for today, if there is one.
package_of() {
	{ apt-cache depends "$1" 2>/dev/null || true; } | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p'
}

# fetch_kernel PACKAGE MODULE...: leaves vmlinuz and those modules in $build/guest/PACKAGE.
fetch_kernel() (
	package=$1 folder=$build/guest/$1
	shift
	[ ! -e "$folder/vmlinuz" ] || exit 0
	rm -rf "$folder"
	mkdir -p "$folder/deb"
	cd "$folder/deb" || exit
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
	patterns=('*/vmlinuz-*')
	for module; do
		patterns+=("*/$module.ko*")
	done
	dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards "${patterns[@]}"
	find . -name '*.ko.xz' -exec busybox unxz {} \;
	find . -name '*.ko' -exec mv {} .. \;
	mv boot/vmlinuz-* ../vmlinuz
	rm -rf ../deb
)
