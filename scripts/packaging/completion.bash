# shellcheck shell=bash disable=SC2034,SC2154
# Completes profattach in bash, through bash-completion. The build fills in the table of commands.

# @TABLE@

# Never through compgen -W, which would run a $(...) in the name of somebody's process.
_profattach_offer() {
	local word
	for word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

_profattach_processes() {
	local pid name quoted
	while read -r pid _; do
		[[ $pid == [0-9]* ]] || continue
		if [[ $cur != [!0-9]* ]]; then
			_profattach_offer "$pid"
		elif IFS= read -r name 2>/dev/null <"/proc/$pid/comm"; then
			printf -v quoted %q "$name"
			_profattach_offer "$quoted"
		fi
	done < <("$cli" list --all 2>/dev/null)
}

_profattach_value() {
	local choices
	case $1 in
	PID) _profattach_processes ;;
	FILE | LIBRARY) _filedir ;;
	DIR) _filedir -d ;;
	PROFILERS)
		local before=${cur%"${cur##*,}"} name
		if [[ ${cur##*,} == [./~]* ]]; then
			cur=${cur##*,}
			_filedir
			COMPREPLY=("${COMPREPLY[@]/#/"$before"}")
			return
		fi
		read -ra choices <<<'@PROFILERS@'
		for name in "${choices[@]}"; do
			[[ ,$before == *,$name,* ]] || _profattach_offer "$before$name"
		done
		;;
	*'|'*)
		IFS='|' read -ra choices <<<"$1"
		_profattach_offer "${choices[@]}"
		;;
	esac
}

# Sets `kind` to that of the value which the next word gives to the option $1, or to nothing.
_profattach_kind() {
	local i
	kind=
	for ((i = 0; i < ${#flags[@]}; i += 4)); do
		if [[ $1 == "--${flags[i]}" || ($1 == -? && $1 == "-${flags[i + 1]}") ]]; then
			kind=${flags[i + 2]}
		fi
	done
}

# Hands over to the completion of the program whose name is words[$1].
_profattach_program() {
	# COMP_WORDS is also split at = and :, so the place is found by the length of what precedes it.
	local before='' seen='' i
	printf -v before %s "${words[@]:0:$1}"
	for ((i = 0; ${#seen} < ${#before}; i++)); do
		seen+=${COMP_WORDS[i]}
	done
	_command_offset "$i"
}

_profattach() {
	local cur prev words cword split subcommands=() flags=() operands=() program='' kind='' i
	_init_completion -s -n : || return
	local cli=${words[0]/#\~/$HOME} at=1 count=0 only_operands=''
	[[ ${words[1]} != --json ]] || ((cword == 1)) || at=2
	if ((cword == at)) || [[ $cword == $((at + 1)) && ${words[at]} == help ]]; then
		_profattach_table ''
		for ((i = 0; i < ${#subcommands[@]}; i += 2)); do
			_profattach_offer "${subcommands[i]}"
		done
		((cword != at)) || _profattach_offer help
		[[ $cur != -* ]] || _profattach_offer --help --version
		return
	fi
	_profattach_table "${words[at]}" || return

	for ((i = at + 1; i < cword; i++)); do
		if [[ $kind ]]; then
			kind=
		elif [[ ${words[i]} == -- && $program ]]; then
			_profattach_program $((i + 1))
			return
		elif [[ ${words[i]} == -- ]]; then
			only_operands=yes
		elif [[ ${words[i]} == -?* && ! $only_operands ]]; then
			_profattach_kind "${words[i]}"
		elif [[ $program ]] && ((${#operands[@]} == 0)); then
			_profattach_program "$i"
			return
		else
			count=$((count + 1))
		fi
	done

	if [[ ${words[cword]} == --?*=* ]]; then
		_profattach_kind "$prev"
		_profattach_value "$kind"
	elif [[ $kind ]]; then
		_profattach_value "$kind"
	elif [[ $cur == -* && ! $only_operands ]]; then
		for ((i = 0; i < ${#flags[@]}; i += 4)); do
			_profattach_offer "--${flags[i]}"
		done
		[[ ! $program ]] || _profattach_offer --
	elif [[ $program ]] && ((${#operands[@]} == 0)); then
		_profattach_program "$cword"
	else
		_profattach_value "${operands[count]-}"
	fi
}

complete -F _profattach profattach
