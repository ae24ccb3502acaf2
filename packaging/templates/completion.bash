# shellcheck shell=bash
# Completion of dredge, for the bash-completion package.

# Sets offer, choices and options for a command, or for its first words.
_dredge_command() {
    case $1 in
    # @BASH_COMMANDS@
    *) return 1 ;;
    esac
}

# Sets offer and choices for an option's value. Fails if it takes none.
_dredge_value() {
    case $1 in
    # @BASH_VALUES@
    *) return 1 ;;
    esac
}

_dredge() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split
    _init_completion -s -n : || return
    local offer choices options command='' has_dashes='' index word

    for ((index = 1; index < cword; index++)); do
        word=${words[index]}
        if [[ $word == -- ]]; then
            has_dashes=yes
            break
        elif _dredge_value "$word"; then
            ((index += 1))
        elif _dredge_command "${command:+$command }$word"; then
            command=${command:+$command }$word
        fi
    done
    _dredge_command "$command"

    if [[ $has_dashes ]]; then
        if [[ $offer == program ]]; then
            for ((index = 1; index < COMP_CWORD; index++)); do [[ ${COMP_WORDS[index]} == -- ]] && break; done
            _command_offset $((index + 1))
            return
        fi
    elif ! _dredge_value "$prev" && [[ $cur == -* ]]; then
        offer=choices choices=$options
    fi
    case $offer in
    choices) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur") ;;
    files | program) _filedir ;;
    folders) _filedir -d ;;
    esac
}

complete -F _dredge dredge
