set -g __pairtty_number 0
set -g __pairtty_keys (command -q dd; and echo k)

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

# Answers the keys that ask. Ctrl-C may have taken the last prompt's marks out of the tty, and brings no new prompt.
function __pairtty_query
    __pairtty_mark D $__pairtty_number '' '' '' '' $PWD
    __pairtty_mark B $__pairtty_keys
    set -l v y
    test "$fish_key_bindings" != fish_default_key_bindings -a "$fish_bind_mode" = default; and set v v
    string length -q -- (commandline); and set v n
    __pairtty_mark A $argv $v ''
end

# Reads the line that follows our key, and runs it if it is for this prompt and nothing is typed there. fish's own `read`
# would start a second editor. The space after the line keeps its last word from being expanded as an abbreviation.
function __pairtty_line
    set -l n (command dd bs=1 count=8 </dev/tty 2>/dev/null)
    string match -qr '^\d{8}$' -- "$n"; or return
    set -l p (command dd bs=1 count=$n </dev/tty 2>/dev/null | string match -r '^(\d+);(.*);(.*)'); or return
    set -l v y
    test "$p[4]" = @NONCE@.$__pairtty_number; or set v o
    string length -q -- (commandline); and set v n
    __pairtty_mark L $p[2] $v
    test $v = y; or return
    commandline -r -- (string replace -a \x1f \n -- "$p[3] " | string collect)
    commandline -f execute
end

# The prompt is drawn after this: to mark its end we would have to replace the person's function.
function __pairtty_done -e fish_prompt -e fish_cancel
    set -l r $status
    set -g __pairtty_number (math $__pairtty_number+1)
    for m in default insert
        bind -M $m \e\[21\;8~ __pairtty_line
        bind -M $m \e\[23\;8~ '__pairtty_query 3'
        bind -M $m \e\[24\;8~ '__pairtty_query 4'
    end
    __pairtty_mark D $__pairtty_number $r '' '' '' $PWD
    __pairtty_mark B $__pairtty_keys
end

__pairtty_mark H fish $fish_pid "$USER" $hostname
