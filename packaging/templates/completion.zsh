#compdef dredge

# Sets offer, members and specs for a command, or for its first words.
_dredge_command() {
    case $1 in
    # @ZSH_COMMANDS@
    *) return 1 ;;
    esac
}

_dredge() {
    local curcontext=$curcontext state state_descr line offer command word
    local -i index dashes
    local -A opt_args
    local -a members specs valued=(
        # @ZSH_VALUED@
    )

    for ((index = 2; index < CURRENT && !dashes; index++)); do
        word=${(Q)words[index]}
        if [[ $word == -- ]]; then
            dashes=index
        elif ((${valued[(Ie)$word]})); then
            ((index++))
        elif _dredge_command "${command:+$command }$word"; then
            command=${command:+$command }$word
        fi
    done
    _dredge_command "$command"

    if ((dashes)) && [[ $offer == program ]]; then
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
        return
    fi
    _arguments -C -S $specs '*: :->operand' && return
    [[ $state == operand && ( $PREFIX != -* || $dashes != 0 ) ]] || return
    case $offer in
    members) _describe -t commands command members ;;
    files | program) _files ;;
    *) return 1 ;;
    esac
}

_dredge "$@"
