use re
use platform
var n c = 0 ''
fn m {|t| print "\e]7770;@NONCE@;"(re:replace '\p{Cc}' '?' $t)"\a" >/dev/tty }

set edit:after-readline = [$@edit:after-readline {|t| \
if (re:match '\S' $t) { m 'C;'(re:replace '(?s)(.{500}).+' '$1' $t) }
}]

# A program's code is in the reason for its exception. Any other exception gives 1.
set edit:after-command = [{|r| m E
    set c = 0
    if (not-eq $r[error] $nil) { set c = 1 }
    try { set c = $r[error][reason][exit-status] } catch _ { }
    try { set c = (+ 128 $r[error][reason][signal-number]) } catch _ { }
} $@edit:after-command]

set edit:before-readline = [$@edit:before-readline {
    set n = (+ $n 1)
    m 'D;'(to-string $n)';'(to-string $c)';;;;'$pwd
    m B
    set c = ''
}]
m 'H;elvish;'(to-string $pid)';'(e:id -un)';'(platform:hostname)
