#!/bin/sh
# Usage: commands.sh PMUGATE <pmugate.1.scd
# Copies the page, with the help of each command in place of its comment. So options have one source.
set -eu

pmugate=$1
print_commands() {
	commands=$("$pmugate" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	[ -n "$commands" ]
	for command in $commands; do
		help=$("$pmugate" "$command" --help)
		printf '## %s\n\n```\n' "$command"
		printf '%s\n' "$help" | sed 's/\\/&&/g'
		printf '```\n\n'
	done
}

while IFS= read -r line; do
	case $line in
	';'*) print_commands ;;
	*) printf '%s\n' "$line" ;;
	esac
done
