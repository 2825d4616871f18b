# shellcheck shell=bash
# Stands in for bash-preexec, whose names it keeps. Like that, it installs itself at the first prompt, puts itself first
# and last in PROMPT_COMMAND, and calls the preexec functions from a DEBUG trap at the first command after a prompt.
precmd_functions=() preexec_functions=()

__bp_give() { return "$1"; }

__bp_precmd_invoke_cmd() {
    local status=$? each
    for each in "${precmd_functions[@]}"; do
        __bp_give $status
        "$each"
    done
    return $status
}

__bp_interactive_mode() { __bp_at_prompt=1; }

__bp_trap() {
    [[ $__bp_at_prompt && -t 1 && ! ${READLINE_POINT-} ]] || return 0
    __bp_at_prompt=
    [[ $BASH_COMMAND != __bp_precmd_invoke_cmd ]] || return 0
    local line each
    line=$(history 1 | cut -c8-)
    for each in "${preexec_functions[@]}"; do "$each" "$line"; done
}

__bp_install() {
    PROMPT_COMMAND=$'__bp_precmd_invoke_cmd\n'${PROMPT_COMMAND/__bp_install/__bp_interactive_mode}
    trap __bp_trap DEBUG
    __bp_precmd_invoke_cmd
    __bp_interactive_mode
}

PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}__bp_install
