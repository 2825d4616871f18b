use proptest::prelude::*;

use super::*;
use crate::shell::{Kind, Token, plan};

const NONCE: Nonce = Nonce { token: Token(0x123456), serial: 99 };

fn planned(shell: &str, command: &str, pastes: bool) -> Plan {
    let kind = Kind::Other(Dialect::named(shell).unwrap());
    plan(command, Editor { kind, hooked: true, pastes, room: None, crowded: false, encoding: None })
}

#[test]
fn a_probes_echo_is_no_answer_and_a_hook_that_is_read_as_a_line_fits_any_tty() {
    for dialect in ALL {
        let (probe, hook) = (dialect.probe(NONCE), dialect.hook(NONCE));
        assert!(!dialect.has_answered(&format!("{probe}\r\n"), NONCE), "{dialect:?}");
        assert!(dialect.has_answered(&format!("{NONCE}-{dialect:?}\r\n"), NONCE));
        assert!(probe.starts_with(' ') && !(probe + &hook).contains(|c: char| !(' '..='~').contains(&c)));
        // PowerShell reads it key by key.
        assert!(hook.len() <= 1022 || dialect.names[0] == "pwsh", "{dialect:?}: {}", hook.len());
    }
}

#[test]
fn only_a_shell_that_will_show_a_prompt_is_interactive() {
    let of = |line: &str| {
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        Dialect::interactive(&words).map(|dialect| dialect.names[0])
    };
    let shells = ["/opt/pwsh -NoLogo -wd /", "-csh", "nu --config c.nu", "/usr/bin/python3 /usr/bin/xonsh"];
    assert_eq!(shells.map(of), ["pwsh", "tcsh", "nu", "xonsh"].map(Some));
    assert_eq!(
        ["pwsh -command ls", "pwsh a.ps1", "tcsh -c ls", "elvish -daemon", "python3", "bash"].map(of),
        [None; 6]
    );
}

#[test]
fn what_could_end_the_login_is_set_apart_and_what_only_mentions_it_is_not() {
    for (shell, command, is_apart) in [
        ("pwsh", "if (!$?) { Exit 1 }", true),
        ("pwsh", "ls || exit", true),
        ("pwsh", "\"$(exit 1)\"", true),
        ("pwsh", "iex 'exit 1'", true),
        ("pwsh", "@'\nit's\n'@\nexit", true),
        ("pwsh", "exec ls", true),
        ("pwsh", "exit 3", false),
        ("pwsh", "sh -c 'exit 3'; docker exec a ls # ; exit", false),
        ("tcsh", "if ($status) logout", true),
        ("tcsh", "eval 'ls || exit'", true),
        ("tcsh", "exec bash -l", false),
        ("tcsh", "echo exit", false),
        ("nu", "ls | each { exit }", true),
        ("nu", "print r#'it's; exit'#", false),
        ("elvish", "try { ls } catch { exit 1 }", true),
        ("xonsh", "if x:\n    exit()", true),
        ("xonsh", "ls or exit", true),
    ] {
        assert_eq!(planned(shell, command, true).subshell, is_apart, "{shell}: {command}");
    }
}

#[test]
fn a_line_for_which_the_editor_would_want_more_is_never_typed_as_given() {
    for (shell, open) in [
        ("pwsh", &["ls |", "ls `", "1 +", "$a -eq", "echo (1", "echo 'a", "try { ls }", "ls &&", "1,"][..]),
        ("tcsh", &["foreach a (1)", "if (1) then", "cat <<E", "ls \\"]),
        ("nu", &["ls |", "[1", "'a", "echo !!"]),
        ("elvish", &["ls |", "ls ^", "{ ls", "ls >"]),
        ("xonsh", &["if a:", "ls |", "print(1", "a | | b"]),
    ] {
        assert!(open.iter().all(|command| planned(shell, command, true).quoted), "{shell}");
        assert_eq!(planned(shell, "ls -l 'a b' | wc -l", true).lines, ["ls -l 'a b' | wc -l"]);
    }
}

proptest! {
    #[test]
    fn without_a_paste_no_character_of_a_command_is_a_key(command in "(?s)(.|[\n\r\t\x1b~'\"`#\\\\]){0,60}") {
        for dialect in ALL {
            for line in planned(dialect.names[0], &command, false).lines {
                // The long lines of tcsh and PowerShell go on after Enter.
                let line = line.replace("' \\\r'", "").replace("\r#+", "").replace("\r#=", "");
                prop_assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{dialect:?}: {line}");
                prop_assert!(!line.starts_with('~') || line.starts_with("~/"));
            }
        }
    }
}
