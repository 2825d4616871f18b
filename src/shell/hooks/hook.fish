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

# Answers the keys that ask.
function __pairtty_query
    set -l v y
    test "$fish_key_bindings" != fish_default_key_bindings -a "$fish_bind_mode" = default; and set v v
    string length -q -- (commandline); and set v n
    __pairtty_mark A $argv $v ''
end

# Takes out what was pasted before our key. It runs the line if that has come whole, is for this prompt and nothing else
# is typed there. The space after it keeps its last word from being expanded as an abbreviation.
function __pairtty_line
    set -l c (commandline -c | string join \x1f)
    set -l p (string match -r -- '^(.*?)#(\d+);(\w+\.\d+);(\d+),(\d+);(.*)' "$c"); or return
    set -l t $p[2](commandline | string join \x1f | string sub -s (math (string length -- "$c")+1))
    set -l v y
    contains (string length -- $p[7]) $p[5 6]; or set v r
    test $p[4] = @NONCE@.$__pairtty_number; or set v o
    test -z "$t"; or set v n
    test $v = y; and set t "$p[7] "
    set t (string replace -a \x1f \n -- "$t" | string collect)
    commandline -r -- "$t"
    __pairtty_mark L $p[3] $v
    test $v = y; and commandline -f execute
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
    __pairtty_mark B k
end

__pairtty_mark H fish $fish_pid "$USER" $hostname
