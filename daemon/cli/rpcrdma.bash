# shellcheck shell=bash
# Completion for rpcrdma(1). Commands and options come from the program's own help.

_rpcrdma() {
	local cur prev words cword split
	_init_completion -s -n : || return

	local program=${words[0]} command=${words[1]} choices
	if ((cword == 1)); then
		choices="--help --version $("$program" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')"
	elif [[ $prev == --provider ]]; then
		choices='auto verbs iwarp'
	elif [[ $prev == --op ]]; then
		choices='null getattr lookup read write create readdirplus'
	elif [[ $prev == --nfs-version ]]; then
		choices='3 4.1'
	elif [[ $prev == --control ]]; then
		_filedir
		return
	elif [[ $split == true || $("$program" "$command" --help 2>/dev/null) == *"  $prev "[A-Z]* ]]; then
		return
	elif [[ $cur == -* ]]; then
		choices=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p')
	elif [[ $command != @(doctor|status) && $cur != *:* ]]; then
		[[ $command != @(get|put) ]] || _filedir
		choices='rdma:// tcp://'
	fi
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${choices-}" -- "$cur")
	[[ ${COMPREPLY[0]-} != *:// ]] || compopt -o nospace
}

complete -F _rpcrdma rpcrdma
