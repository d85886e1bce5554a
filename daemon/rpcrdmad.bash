# shellcheck shell=bash
# Completion for rpcrdmad(8). Options and their choices come from the program's own help.

_rpcrdmad() {
	local cur prev words split
	_init_completion -s -n : || return

	local help operand choices=''
	help=$("${words[0]}" --help 2>/dev/null)
	operand=$(awk -v flag="$prev" '$1 == flag && /^  --[^ ]+ [^ ]/ { print $2 }' <<<"$help")
	case $operand in
	DIR) _filedir -d ;;
	FILE | PATH*) _filedir ;;
	LEVEL) choices='error warning info debug' ;;
	[a-z]*) choices=${operand//|/ } ;;
	*'|off') choices=off ;;
	'')
		if [[ $split == true ]]; then
			choices='yes no'
		elif [[ $cur == -* ]]; then
			choices=$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")
		else
			_filedir -d
		fi
		;;
	esac
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

complete -F _rpcrdmad rpcrdmad
