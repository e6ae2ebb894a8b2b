# SPDX-License-Identifier: BSD-2-Clause
# Completion for proctool(1). Commands and options come from its --help, so they cannot drift.

# Prints the objects of the target that the command line names.
_proctool_modules() {
	local i target=()
	[[ " ${words[*]} " == *" --kernel "* ]] && target=(--kernel)
	for ((i = 2; i < cword - 1; i++)); do
		case ${words[i]} in
		-f) [[ ${words[1]} == trace ]] || target=(-f "${words[i + 1]}") ;;
		-p | --pid | --file | --core) target=("${words[i]}" "${words[i + 1]}") ;;
		esac
	done
	"${words[0]}" objects --json "${target[@]}" 2>/dev/null |
		sed -n 's/.*"object":"\([A-Za-z0-9_.+-]*\)".*/\1/p'
}

# Prints each system call of the C library's headers, after those that the list has so far.
_proctool_calls() {
	cpp -dM -include sys/syscall.h /dev/null 2>/dev/null |
		awk -v list="${cur%"${cur##*,}"}" 'sub(/^SYS_/, "", $2) { print list $2 }'
}

_proctool() {
	local cur prev words cword split choices
	_init_completion -s || return

	# What follows "--" is a command of its own. _command_offset counts in COMP_WORDS.
	local i
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${words[1]} == @(trace|truss|lockstat|profile|gdbserver) && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	if ((cword == 1)); then
		choices="--help --version $("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')"
	else
		# To the tracing commands, -f means --follow, and takes no file.
		[[ $prev == -f && ${words[1]} == @(trace|truss|lockstat) ]] && prev=--follow
		[[ $prev == @(-e|-s|--stack) && ${words[1]} == @(lockstat|profile) ]] && return
		case $prev in
		-p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
		-t | --calls) choices=$(_proctool_calls) ;;
		-a | --args) choices=auto ;;
		-f | --file | --core | -o | --output | --dlopen | --vmlinux) _filedir && return ;;
		--debug-dir | --sysroot | --library-path) _filedir -d && return ;;
		--from) choices=$(_proctool_modules) ;;
		-b | --bytes | --depth | -n | --top | --seconds | -F | --frequency | --stack-size) return ;;
		*)
			[[ $split == true ]] && return
			if [[ $cur == -* ]]; then
				choices=$("$1" "${words[1]}" --help 2>/dev/null |
					sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
			elif [[ ${words[1]} == symbols || ${words[1]} == trace ]]; then
				choices=$(_proctool_modules)
			fi
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
} && complete -F _proctool proctool
