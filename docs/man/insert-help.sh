#!/bin/sh
# Usage: insert-help.sh BUILD-DIRECTORY <PAGE.scd
# Copies a page, with the programs' help in place of its comment. So options have one source.
set -eu

pmugate=$1/bin/pmugate
daemon=$1/sbin/pmugate-accessd

print_help() {
	help=$("$@" --help)
	printf '```\n'
	printf '%s\n' "$help" | sed 's/\\/&&/g'
	printf '```\n\n'
}

print_commands() {
	commands=$("$pmugate" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	[ -n "$commands" ]
	for command in $commands; do
		printf '## %s\n\n' "$command"
		print_help "$pmugate" "$command"
	done
}

while IFS= read -r line; do
	case $line in
	"; The build puts each command's help here.") print_commands ;;
	"; The build puts the daemon's help here.") print_help "$daemon" ;;
	*) printf '%s\n' "$line" ;;
	esac
done
