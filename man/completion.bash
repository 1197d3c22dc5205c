# shellcheck shell=bash
# The installed file has the tables of commands and options above this part.

# Offers what `compgen "$@"` gives for the word in $current, after any comma in it.
_prof_offer() {
    local head=''
    [[ $1 == -W && $current == *,* ]] && head=${current%,*},
    [[ $1 == -W ]] || compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -P "$head" "$@" -- "${current#"$head"}")
}

# Sets $target to the place of the command that is to be run, if the line has reached it.
_prof_find_target() {
    local at
    for ((at = 2; at <= COMP_CWORD; at++)); do
        _prof_describe "${COMP_WORDS[1]}" "${COMP_WORDS[at]}"
        if [[ ${COMP_WORDS[at]} == -- ]] && ((at < COMP_CWORD)); then
            target=$((at + 1))
            return
        elif [[ ${COMP_WORDS[at]} == [:=] || ($kind && ${COMP_WORDS[at + 1]} != =) ]]; then
            ((at++)) # bash also splits a value at these signs
        elif [[ ${COMP_WORDS[at]} != -* ]]; then
            target=$at
            return
        fi
    done
}

_prof() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local kind choices options='' operands=none target='' pids
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        _prof_offer -W "${_prof_commands-} --help --version"
        return
    fi
    if [[ $current == = ]]; then
        current=''
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    _prof_describe "${COMP_WORDS[1]}" ''
    [[ $operands != command ]] || _prof_find_target
    _prof_describe "${COMP_WORDS[1]}" "$previous"
    if [[ $target ]] && declare -F _command_offset >/dev/null; then
        _command_offset "$target"
    elif [[ $target == "$COMP_CWORD" ]]; then
        _prof_offer -c
    elif [[ $target || $kind == file ]]; then
        _prof_offer -f
    elif [[ $kind == folder ]]; then
        _prof_offer -d
    elif [[ $kind == process ]]; then
        pids=(/proc/[0-9]*)
        _prof_offer -W "${pids[*]#/proc/}"
    elif [[ $kind && $current != -* ]]; then
        _prof_offer -W "$choices"
    elif [[ $current == -* || $operands == none ]]; then
        _prof_offer -W "$options"
    else
        _prof_offer -f
    fi
}

complete -F _prof prof
