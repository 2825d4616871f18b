# Stands in for a theme such as powerlevel10k. At each prompt it moves its hooks to the start and the end of the list,
# writes the prompts anew, and draws them again once a background job has answered.
setopt prompt_subst

theme_first() { theme_status=$? }

theme_last() {
    precmd_functions=(theme_first ${precmd_functions:#theme_*} theme_last)
    print "theme $theme_status" >>~/calls
    PROMPT=$'%1~\n${theme_mark} ' RPROMPT='${theme_status}' PS2='more> ' theme_mark=❯
    # A real job's SIGCHLD can interrupt the write of the prompt, which zsh then drops.
    exec {theme_job}</dev/null
    zle -F $theme_job theme_answer
}

theme_answer() {
    local job=$1
    zle -F $job
    exec {job}<&-
    zle reset-prompt
    zle -R
}

precmd_functions=(theme_first $precmd_functions theme_last)
