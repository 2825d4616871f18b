# A record or a closure in the environment is not exported.
let m = {|t| $"\e]7770;@NONCE@;($t | str replace -ar '\p{Cc}' '?')\a"}
$env.__pairtty_state = {n: 0, ran: false}

$env.config.hooks.pre_execution = $env.config.hooks.pre_execution? | default [] | append {
    let t = commandline | str trim
    $env.__pairtty_state.ran = $t != ''
    if $t != '' {print -n (do $m $"C;($t | str substring -g 0..499)")}
}

# The first reads the code. The last marks the end of the prompt's last part, whatever a theme has made of that.
$env.config.hooks.pre_prompt = [{
    let s = $env.__pairtty_state
    let c = $env.LAST_EXIT_CODE
    $env.__pairtty_state = $s | merge {n: ($s.n + 1), ran: false}
    print -n (do $m $"D;($s.n + 1);(if $s.ran {if $c < 0 {128 - $c} else {$c}});;;;($env.PWD)")
}] | append $env.config.hooks.pre_prompt? | append {
    for p in [[PROMPT_INDICATOR '> '] [PROMPT_INDICATOR_VI_INSERT ': ']] {
        let own = try {$env | get $p.0} catch {$p.1}
        if not (($own | describe) == closure and (view source $own) =~ '@NONCE@') {
            load-env {$p.0: {|| '@NONCE@'; (if ($own | describe) == closure {do $own} else {$own}) + (do $m B)}}
        }
    }
}
print -n (do $m $"H;nu;($nu.pid);(whoami);((sys host).hostname)")
