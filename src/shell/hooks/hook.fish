set -g __pairtty_number 0

function __pairtty_mark
    printf '\e]7770;@NONCE@;%s\a' (string join ';' -- $argv | string join ' ' | string replace -ra '[[:cntrl:]]' '?')
end

function __pairtty_command -e fish_preexec
    __pairtty_mark C (string sub -l 500 -- "$argv" | string join ' ')
end

function __pairtty_end -e fish_postexec
    __pairtty_mark E
end

function __pairtty_x -e fish_posterror
    __pairtty_mark X
end

# Alt-Left changes the folder without a command.
function __pairtty_where -v PWD
    __pairtty_mark W $PWD
end

# The prompt is drawn after this: to mark its end we would have to replace the person's function.
function __pairtty_done -e fish_prompt -e fish_cancel
    set -l r $status
    set -g __pairtty_number (math $__pairtty_number+1)
    __pairtty_mark D $__pairtty_number $r '' '' '' $PWD
    __pairtty_mark B
end

__pairtty_mark H fish $fish_pid "$USER" $hostname
