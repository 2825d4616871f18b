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

# keys {
# Answers the keys that ask. Ctrl-C may have taken the last prompt's marks out of the tty, and brings no new prompt.
function __pairtty_query
    __pairtty_mark D $__pairtty_number '' '' '' '' $PWD
    __pairtty_mark B k
    set -l v y
    test "$fish_key_bindings" != fish_default_key_bindings -a "$fish_bind_mode" = default; and set v v
    string length -q -- (commandline); and set v n
    __pairtty_mark A $argv $v ''
end

# The line that follows our key is taken as a comment, in a mode of our own. A binding that read the terminal, or a paste,
# would go on waiting for an end that Ctrl-C has taken out of the tty.
function __pairtty_open
    set -g __pairtty_bindings $argv
    set -g __pairtty_typed (commandline -C) (commandline | string collect)
    commandline -r '#'
end

# Leaves that mode, and puts back what was typed.
function __pairtty_stop
    set fish_bind_mode $__pairtty_bindings
    commandline -r -- "$__pairtty_typed[2]"
    commandline -C $__pairtty_typed[1]
end

# Runs the line if it is for this prompt and this folder, and nothing is typed there. The space after it keeps its last
# word from being expanded as an abbreviation.
function __pairtty_line
    set -l p (commandline | string match -r '^#.(\d+):(.*?);(.*);(.*)')
    __pairtty_stop
    set -l v y
    contains -- (string unescape --style=url -- "$p[3]x") x "$PWD"x; or set v m
    test "$p[5]" = @NONCE@.$__pairtty_number; or set v o
    test -z "$__pairtty_typed[2]"; or set v n
    test $v = m; and __pairtty_where
    __pairtty_mark L "$p[2]" $v
    test $v = y; or return
    commandline -r -- (string unescape --style=url -- "$p[4]%20" | string collect)
    commandline -f execute
end
# }

# The prompt is drawn after this: to mark its end we would have to replace the person's function.
function __pairtty_done -e fish_prompt -e fish_cancel
    set -l r $status
    set -g __pairtty_number (math $__pairtty_number+1)
    # keys {
    for m in default insert
        bind -M $m -m pairtty \e\[20\;8~ "__pairtty_open $m"
        bind -M $m \e\[23\;8~ '__pairtty_query 3'
        bind -M $m \e\[24\;8~ '__pairtty_query 4'
    end
    bind -M pairtty '' self-insert
    bind -M pairtty \e\[21\;8~ __pairtty_line
    # fish may lose a Ctrl-C that comes during a binding, so other keys leave the mode too.
    bind -M pairtty \cc __pairtty_stop
    bind -M pairtty \r 'set fish_bind_mode $__pairtty_bindings; commandline -f execute'
    bind -M pairtty \e\[23\;8~ '__pairtty_stop; __pairtty_query 3'
    bind -M pairtty \e\[24\;8~ '__pairtty_stop; __pairtty_query 4'
    # }
    __pairtty_mark D $__pairtty_number $r '' '' '' $PWD
    __pairtty_mark B k
end

__pairtty_mark H fish $fish_pid "$USER" $hostname
