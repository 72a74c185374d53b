# shellcheck shell=bash
# Bash completion for pmugate. Commands and options come from its --help, and groups, events and
# metrics from its lists, so they are those of this release, node and user.

# Offers the lines of stdin that begin with the word $1, in any letter case, each behind $2.
_pmugate_offer() {
	local name
	while IFS= read -r name; do
		[[ ${name,,} != "${1,,}"* ]] || COMPREPLY+=("${2-}$name")
	done
}

_pmugate_words() {
	_pmugate_offer "$word" < <(printf '%s\n' "$@")
}

# Adds what compgen finds for its option $1: files, folders, commands or users.
_pmugate_compgen() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$word")
}

# Prints the names in `pmugate $1`. Without --arch that asks the daemon, which may be stuck.
_pmugate_list() {
	timeout 3 "$program" "$1" ${arch:+--arch "$arch"} --format json 2>/dev/null |
		sed -n 's/^  {"name": "\([[:alnum:]_.+-]*\)",.*/\1/p'
}

# Completes the last of several names that are joined by commas.
_pmugate_joined() {
	local last=${word##*,}
	_pmugate_offer "$last" "${word%"$last"}" < <(_pmugate_list "$1")
}

_pmugate_groups() {
	_pmugate_offer "$word" < <(_pmugate_list groups)
	[[ $word != [./~]* && $word != */* ]] || _pmugate_compgen -f
}

# Completes the value of the option $1.
_pmugate_value() {
	case $1 in
	-g | --group) _pmugate_groups ;;
	-e | --events) _pmugate_joined events ;;
	-M | --metrics) _pmugate_joined metrics ;;
	-o | --output) _pmugate_compgen -f ;;
	--samples) _pmugate_words totals sockets cpus columns ;;
	--source) _pmugate_words auto accessd perf ;;
	--arch)
		_pmugate_offer "$word" < <("$program" groups --arch '?' 2>&1 |
			sed -n 's/.*there are: //p' | tr ' ' '\n')
		;;
	--format)
		_pmugate_offer "$word" < <(grep -e '--format FORMAT' <<<"$help" |
			grep -owE 'text|json|csv|html|influx|prometheus')
		;;
	esac
}

# Completes a word that is no option. $@ are those that came before it.
_pmugate_operand() {
	case $command:$#:${1-} in
	summary:0: | stat:0: | topdown:0: | perfctr:0:) _pmugate_compgen -c ;;
	groups:0:) _pmugate_words check && _pmugate_groups ;;
	events:0:) _pmugate_words import && _pmugate_joined events ;;
	metrics:0:) _pmugate_joined metrics ;;
	admin:0:) _pmugate_words grant revoke pause drain resume end reload policy ;;
	admin:1:grant | admin:1:revoke) _pmugate_compgen -u ;;
	admin:*:grant) _pmugate_words core kernel rdt uncore energy any-cpu ;;
	events:*:import) _pmugate_compgen -d ;;
	summary:* | stat:* | topdown:* | perfctr:* | report:* | groups:*:check) _pmugate_compgen -f ;;
	esac
}

# Fills words up to the cursor. Bash has split them at : and =, which CPU lists and events contain.
_pmugate_rejoin() {
	local line=${COMP_LINE:0:COMP_POINT} part i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		[[ $i != 0 && $line != [[:space:]]* ]] || words+=('')
		line=${line#"${line%%[![:space:]]*}"}
		part=${line:0:${#COMP_WORDS[i]}}
		words[-1]+=$part
		line=${line:${#part}}
	done
}

_pmugate() {
	local words=() operands=() arch='' option='' past_options='' each
	COMPREPLY=()
	_pmugate_rejoin
	local program=${words[0]/#\~\//${HOME-}/} command=${words[1]} word=${words[-1]}

	if ((${#words[@]} == 2)) || [[ $command == help ]]; then
		_pmugate_offer "$word" < <("$program" --help |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
		[[ $word != -* ]] || _pmugate_words --help --version
		return
	fi

	local help options
	help=$("$program" help "$command" 2>/dev/null) || return 0
	# Each option's line without its description, such as " -g, --group GROUP".
	options=$(sed -n 's/^ \{2,6\}\(-[^ ]*\( [^ a-z][^ ]*\)*\).*/ \1/p' <<<"$help")

	for each in "${words[@]:2:${#words[@]}-3}"; do
		if [[ $option ]]; then
			[[ $option != --arch ]] || arch=$each
			option=
		elif [[ $past_options || $each != -* ]]; then
			operands+=("$each")
			# What follows a measured program is its own.
			[[ $help != *' COMMAND'* ]] || past_options=yes
		elif [[ $each == -- ]]; then
			past_options=yes
		elif [[ $each == --arch=* ]]; then
			arch=${each#*=}
		elif [[ $options =~ \ "$each"(,\ --[a-z-]+)?\ [A-Z] ]]; then
			option=$each
		fi
	done

	if [[ $option ]]; then
		_pmugate_value "$option"
	elif [[ ! $past_options && $word == --*=* ]]; then
		option=${word%%=*} word=${word#*=}
		_pmugate_value "$option"
	elif [[ ! $past_options && $word == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$(grep -oE ' -[[:alnum:]-]+' <<<"$options")" -- "$word")
	else
		_pmugate_operand "${operands[@]}"
	fi
	# Bash replaces only what follows the last : or =.
	[[ $word != *[:=]* ]] || COMPREPLY=("${COMPREPLY[@]##*[:=]}")
	return 0
}

complete -F _pmugate pmugate
