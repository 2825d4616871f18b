# shellcheck shell=bash
# Stands in for the shell integration of an editor's terminal, such as VS Code's. It takes over PROMPT_COMMAND, runs what
# that held, and wraps PS1 in its marks whenever PS1 isn't what it set last.
editor_earlier=${PROMPT_COMMAND-}

editor_give() { return "$1"; }

editor_prompt() {
    local status=$?
    editor_give $status
    eval "$editor_earlier"
    printf '\e]633;D;%s\a' $status
    echo "editor $status" >>~/calls
    if [[ $PS1 != "${editor_set-}" ]]; then
        editor_set='\[\e]633;A\a\]'$PS1'\[\e]633;B\a\]'
        PS1=$editor_set
    fi
}

PROMPT_COMMAND=editor_prompt
