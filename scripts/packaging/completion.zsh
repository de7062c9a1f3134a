#compdef profattach
# Completes profattach in zsh. The build fills in the table of commands.

# @TABLE@

_profattach_processes() {
	local -a rows names expl
	local pid command name
	$cli list --all 2>/dev/null | while read -r pid name name name command; do
		[[ $pid == <-> ]] || continue
		rows+=("$pid:${command//\\/\\\\}")
		[[ $PREFIX == [^0-9]* ]] && { IFS= read -r name </proc/$pid/comm } 2>/dev/null &&
			names+=($name)
	done
	_describe -t processes process rows || _wanted process-names expl 'process name' compadd -a names
}

_profattach_profilers() {
	if [[ ${PREFIX##*,} == [./~]* ]]; then
		compset -P '*,'
		_files
	else
		_sequence compadd - @PROFILERS@
	fi
}

# Sets REPLY to the message and action of _arguments for a kind of value.
_profattach_action() {
	case $1 in
	PID) REPLY=process:_profattach_processes ;;
	FILE | LIBRARY) REPLY=file:_files ;;
	DIR) REPLY='folder:_files -/' ;;
	PROFILERS) REPLY=profiler:_profattach_profilers ;;
	*'|'*) REPLY="value:(${1//|/ })" ;;
	*) REPLY="$1: " ;;
	esac
}

_profattach_program() {
	shift $(($1 - 1)) words
	((CURRENT -= $1 - 1))
	_normal
}

_profattach() {
	local cli=${${(Q)words[1]}/#\~/$HOME} name letter kind help REPLY MATCH MBEGIN MEND
	local -a specs
	if [[ $words[2] == --json ]] && ((CURRENT > 2)); then
		shift words
		((CURRENT--))
	fi
	local program
	local -a subcommands flags operands
	if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
		_profattach_table ''
		for name help in "${subcommands[@]}"; do
			specs+=("$name:$help")
		done
		((CURRENT == 2)) && specs+=("help:Show a command's options")
		[[ $PREFIX == -* ]] && specs=('--help:Show the commands' '--version:Show the version')
		_describe -t commands command specs
		return
	fi
	shift words
	((CURRENT--))
	_profattach_table "$words[1]" || return

	local -i dashes=$words[(i)--]
	if [[ -n $program ]] && ((dashes < CURRENT)); then
		_profattach_program $((dashes + 1))
		return
	fi
	for name letter kind help in "${flags[@]}"; do
		REPLY=
		[[ -n $kind ]] && _profattach_action $kind
		help="[${help//(#m)[][\\]/\\$MATCH}]${REPLY:+:$REPLY}"
		specs+=("${kind:+*}--$name${kind:+=}$help")
		[[ -n $letter ]] && specs+=("${kind:+*}-$letter${kind:++}$help")
	done
	for kind in $operands; do
		_profattach_action $kind
		specs+=(":$REPLY")
	done
	if [[ -n $program ]] && ((!$#operands)); then
		_arguments -A '-*' : $specs '*::program:_normal'
	else
		_arguments -S : $specs
	fi
}

_profattach "$@"
