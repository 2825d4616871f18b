//! The cases of the shell matrix in the shells with a language of their own. Some of those are slow to start, so one
//! session takes several cases.

use std::time::Duration;

use serde_json::json;

use super::Setup;
use crate::harness::{SSH, Sshd, Tmux, World, holds, installed, until};

/// A shell, and how the cases are written in it.
struct Dialect {
    /// The words that start it, if it is installed.
    program: fn() -> Option<String>,
    /// A script of three lines or more that prints 1, 2 and 3 and sets a variable, and a command that prints that as 5.
    script: [&'static str; 2],
    /// Commands and their outputs.
    prints: &'static [(&'static str, &'static str)],
    /// Commands and their statuses, in this order.
    ends: &'static [(&'static str, &'static str)],
    /// A command that holds an `exit 3`.
    exits: &'static str,
    /// A command that gives it the prompt `mine> `.
    new_prompt: &'static str,
    /// The status after Ctrl-C.
    interrupted: &'static str,
    /// The status after Ctrl-Z, if it has job control.
    suspended: Option<&'static str>,
}

const POWERSHELL: Dialect = Dialect {
    program: || {
        let quiet = "POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off";
        installed("shells", "pwsh").map(|path| format!("env {quiet} {path} -NoLogo"))
    },
    script: ["foreach ($n in 1..3) {\n\t$x = 5; $n\n}", "$x"],
    prints: &[
        ("@'\n~.\n\"a\" `b $c\n'@", "~.\n\"a\" `b $c"),
        ("sh -c 'exit 4'; $LASTEXITCODE", "4"),
        ("$LASTEXITCODE", "4"),
        ("Write-Host -NoNewline 'cost in $ '; Start-Sleep -Milliseconds 400; 'real'", "cost in $ real"),
    ],
    ends: &[
        ("Get-Item nothing", "exit 1"),
        ("sh -c 'exit 3'", "exit 3"),
        ("Get-Item nothing -ErrorAction Ignore", "exit 1"),
        ("Get-Item nothing; sh -c 'exit 3'", "exit 3"),
        ("sh -c 'exit 3'; Get-Item nothing", "exit 1"),
        ("1\nsh -c 'exit 6'", "exit 6"),
        ("1\nthrow 'up'", "exit 1"),
        ("function f {}", "exit 0"),
        ("if ($true)", "exit 1"),
        ("1 -eq", "exit 1"),
        ("Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'", "exit 0"),
        ("sh -c 'exit 3'", "exit 3"),
        ("no-such-command", "exit 1"),
    ],
    exits: "cd /; if ($x -eq 5) { exit 3 }",
    new_prompt: "function prompt { 'mine> ' }",
    interrupted: "exit 130",
    suspended: None,
};

const TCSH: Dialect = Dialect {
    program: || Some("tcsh".into()),
    script: ["foreach n (1 2 3)\n\tset x = 5; echo $n\nend", "echo $x"],
    prints: &[("cat <<E\n~.\n^a^b 'c'\nE", "~.\n^a^b 'c'"), ("alias precmd 'set prompt = \"%# \"'", "")],
    ends: &[
        ("grep -x grep last", "exit 0"),
        ("no-such-command", "exit 1"),
        ("echo $nothing", "exit 1"),
        ("alias postcmd true", "exit 0"),
        ("unalias precmd", "exit 0"),
    ],
    exits: "cd /; if ($x == 5) exit 3",
    new_prompt: "set prompt = 'mine> '",
    interrupted: "exit 1",
    suspended: Some("suspended"),
};

const NUSHELL: Dialect = Dialect {
    program: || installed("shells", "nu"),
    script: ["let x = 5\nfor n in 1..3 {\n\tprint $n\n}", "$x"],
    prints: &[("r#'a'b\nc'#", "a'b\nc"), ("print 'a\n~.'", "a\n~.")],
    ends: &[("no-such-command", "exit 1"), ("true", "exit 0"), ("1 +", "exit 1"), ("error make {msg: a}", "exit 1")],
    exits: "cd /; if true { exit 3 }",
    new_prompt: "$env.PROMPT_COMMAND = 'mine'; $env.PROMPT_INDICATOR = {|| '> '}",
    interrupted: "exit 130",
    suspended: Some("suspended"),
};

const ELVISH: Dialect = Dialect {
    program: || Some("elvish".into()),
    script: ["var x = 5\nfor n [1 2 3] {\n\techo $n\n}", "echo $x"],
    prints: &[("echo 'a\n~.'", "a\n~.")],
    ends: &[("no-such-command", "exit 1"), ("fail up", "exit 1"), ("echo $nothing", "exit 1")],
    exits: "cd /; if $true { exit 3 }",
    new_prompt: "set edit:prompt = { put 'mine> ' }",
    interrupted: "exit 130",
    suspended: None,
};

const XONSH: Dialect = Dialect {
    program: || Some("xonsh".into()),
    script: ["x = 5\nfor n in (1, 2, 3):\n\tprint(n)", "x"],
    prints: &[("print('''a\n~.''')", "a\n~."), ("1 + 1", "2")],
    ends: &[
        ("1 / 0", "exit 1"),
        ("x\nsh -c 'exit 6'", "exit 6"),
        ("echo a | | b", "exit 1"),
        ("sh -c 'kill -9 $$'", "exit 137"),
    ],
    exits: "cd /\nimport sys; exit(3)",
    new_prompt: "$PROMPT = 'mine> '",
    interrupted: "exit 130",
    suspended: Some("prompt"),
};

/// A home folder in which no shell greets, asks or downloads anything.
fn home() -> World {
    let world = World::new();
    world.write("gate", World::GATE);
    world.write(".config/nushell/config.nu", "$env.config.show_banner = false");
    world.write(".config/nushell/env.nu", "");
    world.write(".tcshrc", "alias postcmd 'echo -n \"\\!#:0\" >last'\nalias precmd 'set prompt = \"%m:%~> \"'\n");
    world.write(".xonshrc", "$PROMPT = '{user}@{hostname} {cwd} $ '");
    world
}

/// Shares `command` in tmux, and runs a first command in it.
fn share<'a>(world: &'a World, command: &str) -> Setup<'a> {
    let (tmux, mut agent) = (Tmux::start(world, "tmux"), world.agent(&[]));
    tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s {command}"));
    agent.sees("prompt");
    world.is_at_rest();
    let first_screen = tmux.screen();
    assert_eq!(agent.run("echo hi").notes("now ").expect("exit 0").text(), "hi");
    Setup { world, tmux, agent, fish: false, first_screen }
}

fn commands_give_their_own_output_and_code(dialect: &Dialect, program: &str) {
    let world = home();
    let Setup { agent, .. } = &mut share(&world, program);
    agent.run("sh -c 'exit 3'").expect("exit 3");
    agent.run("# only a comment").expect("exit 0");
    assert_eq!(agent.output(dialect.script[0], "exit 0"), "1\n2\n3");
    assert_eq!(agent.output(dialect.script[1], "exit 0"), "5");
    let long = format!("sh -c 'echo {} | wc -c'", "x".repeat(5000));
    let common = [
        ("echo 'a é漢' # note", "a é漢"),
        ("printf 'no newline'", "no newline"),
        ("printf '%s' 'a\tb\x01\x1b[201~\"$`😀' | wc -c", "17"),
        (&long, "5001"),
    ];
    for (command, output) in common.iter().chain(dialect.prints) {
        assert_eq!(agent.output(command, "exit 0"), *output, "{command:.60}");
    }
    for broken in ["echo )", "echo 'open\nstill"] {
        let status = agent.run(broken).status().to_owned();
        assert!(["syntax_error", "exit 1", "exit 2"].contains(&status.as_str()), "{broken}: {status}");
    }
    agent.run(dialect.exits).expect("exit 3").notes("subshell");
    assert_eq!(agent.output("sh -c 'ls gate'", "exit 0"), "gate");
    for (command, status) in dialect.ends {
        let reply = agent.run(command);
        assert_eq!(reply.status(), *status, "{command}: {reply:?}");
    }
    agent.run(dialect.new_prompt).expect("exit 0");
    agent.run("cd /usr").expect("exit 0").notes(":/usr");
    assert_eq!(agent.run("sh -c pwd").whole, "/usr\n[exit 0]");
    assert!(agent.call("screen", json!({})).whole.contains("mine> sh -c pwd"));
}

fn the_person_keeps_their_screen_and_their_turn(dialect: &Dialect, program: &str) {
    let world = home();
    let setup = &mut share(&world, program);
    until("the command, its output and the same prompt", || {
        // nushell has a clock at the right.
        let rows = |screen: &str| -> Vec<String> {
            screen.trim().lines().map(|row| row.split("   ").next().unwrap().trim_end().into()).collect()
        };
        let (prompt, screen) = (rows(&setup.first_screen).concat(), setup.tmux.screen());
        holds(rows(&screen) == [format!("{prompt} echo hi"), "hi".into(), prompt], (&setup.first_screen, screen))
    });
    assert!(!world.log().contains("7770") && !world.log().contains("__pt"), "{}", world.log());
    setup.agent.run("sh -c 'echo twice >>recalled'").expect("exit 0");
    setup.agent.sees("prompt");
    setup.tmux.press(&["Up"]);
    until("the line", || holds(setup.tmux.screen().matches(">>recalled").count() == 2, setup.tmux.screen()));
    setup.tmux.press(&["Enter"]);
    world.file_has("recalled", "twice\ntwice\n");
    setup.goes_ahead();

    setup.tmux.press(&["-l", "sh -c 'echo HALF "]);
    setup.is_refused();
    setup.tmux.enter("done >draft; exit 9'");
    world.file_has("draft", "HALF done\n");
    until("the person's command", || {
        let status = setup.agent.status();
        let last = status["commands"].as_array().and_then(|commands| commands.last()).cloned().unwrap_or_default();
        let is_theirs = last["by"] == "person" && last["command"] == "sh -c 'echo HALF done >draft; exit 9'";
        holds(is_theirs && last["exit_code"] == 9, status)
    });
    setup.goes_ahead();

    for erase in [&["BSpace", "BSpace"][..], &["C-u"]] {
        setup.agent.sees("prompt");
        setup.tmux.press(&["zq"]);
        setup.agent.sees("person_typing");
        setup.tmux.shows("zq");
        setup.tmux.press(erase);
        setup.goes_ahead();
    }

    setup.agent.leave_running("sh -c 'echo started; sh gate'");
    setup.agent.run("echo too soon").error("busy");
    setup.tmux.press(&["-l", "sh -c 'echo AHEAD "]);
    setup.is_refused();
    world.open_gate();
    setup.agent.go_on().expect("exit 0").notes("the person typed");
    setup.is_refused();
    setup.tmux.enter("done >draft'");
    world.file_has("draft", "AHEAD done\n");
    setup.goes_ahead();

    let Setup { agent, tmux, .. } = setup;
    super::goes_on_through_a_question(agent);
    // In xonsh this pager doesn't always come up.
    if program != "xonsh" {
        super::goes_on_through_a_pager(agent, tmux, "sh -c 'seq 200 | LESS=FRX less'");
    }
    super::goes_on_through_an_editor(agent);
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    tmux.press(&["C-c"]);
    agent.go_on().expect(dialect.interrupted).notes("ctrl-c");
    setup.goes_ahead();
    if let Some(status) = dialect.suspended {
        setup.agent.leave_running("sh -c 'echo started; exec sleep 99'");
        setup.agent.press("ctrl-z");
        setup.agent.go_on().expect(status);
        setup.goes_ahead();
    }
}

fn it_is_hooked_unasked_beyond_ssh(dialect: &Dialect, program: &str) {
    let world = home();
    let _sshd = Sshd::behind_relay(&world, program, Duration::ZERO);
    let Setup { agent, tmux, .. } = &mut share(&world, &SSH.join(" "));
    // The space that has tested the prompt is gone with the probe.
    tmux.shows(" echo hi");
    assert!(!tmux.screen().contains("  echo hi"), "{}", tmux.screen());
    agent.run("sh -c 'exit 3'").expect("exit 3");
    assert_eq!(agent.output(&format!("sh -c 'echo {} | wc -c'", "x".repeat(5000)), "exit 0"), "5001");
    agent.run("cd /usr").expect("exit 0").notes(":/usr");
    assert_eq!(agent.output(dialect.script[0], "exit 0"), "1\n2\n3");
    assert_eq!(agent.output(dialect.prints[0].0, "exit 0"), dialect.prints[0].1);
    agent.run(dialect.exits).expect("exit 3").notes("subshell");
    assert_eq!(agent.output(dialect.script[1], "exit 0"), "5");
}

/// In a pane that is shared as it is, tmux answers the editor and the person's keys go by unseen.
fn it_is_hooked_in_a_pane_of_tmux(dialect: &Dialect, program: &str) {
    let world = home();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter(&format!("clear; pairtty share -n s >/dev/null; exec {program}"));
    let mut agent = world.agent(&[]);
    until("its prompt", || holds(!tmux.screen().contains("share") && !tmux.screen().trim().is_empty(), tmux.screen()));
    agent.sees("prompt");
    agent.run("sh -c 'exit 3'").expect("exit 3");
    assert_eq!(agent.output(dialect.script[0], "exit 0"), "1\n2\n3");
    tmux.press(&["-l", "sh -c 'echo HALF "]);
    agent.sees("person_typing");
    agent.call("run", json!({"command": "echo mixed", "timeout_ms": 1})).error("person_typing");
    tmux.enter("done >draft'");
    world.file_has("draft", "HALF done\n");
    agent.sees("prompt");
    assert_eq!(agent.output(dialect.script[1], "exit 0"), "5");
    assert!(!tmux.screen().contains("7770"), "{}", tmux.screen());
}

fn without_a_hook_a_run_ends_at_any_folders_prompt(dialect: &Dialect, program: &str) {
    let world = home();
    let (tmux, mut agent) = (Tmux::start(&world, "tmux"), world.agent(&[]));
    tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s --no-hook {program}"));
    agent.sees("prompt");
    for (command, output) in [("cd /usr", ""), ("sh -c pwd", "/usr"), (dialect.script[0], "1\n2\n3")] {
        let reply = agent.run(command);
        // nushell has marks of its own.
        let status = if program.ends_with("/nu") { "exit 0" } else { "prompt" };
        assert!(reply.status() == status && reply.text() == output, "{command}: {reply:?}");
    }
}

#[test]
fn a_hooked_powershell_is_judged_as_that_whatever_its_prompt() {
    let Some(program) = (POWERSHELL.program)() else { return };
    let world = home();
    world.write(".config/powershell/profile.ps1", "function prompt { \"me@web1:~ $?$ \" }");
    world.write("kept/file", "");
    let _sshd = Sshd::behind_relay(&world, &program, Duration::ZERO);
    let (tmux, mut agent) = (Tmux::start(&world, "tmux"), world.agent(&[]));
    tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s {}", SSH.join(" ")));
    agent.sees("prompt");
    world.is_at_rest();
    // To a POSIX shell, which the prompt suggests, this is an unknown program.
    let removes = "ri -Recurse -Force ~/kept";
    assert!(agent.run(removes).error("not_ready").contains("this shell is pwsh"));
    agent.run("sh -c 'exit 3'").expect("exit 3");
    tmux.shows("me@web1:~ False$");
    let reply = agent.call("run", json!({"command": removes, "timeout_ms": 1}));
    assert!(reply.whole.contains("approv") && world.path("kept/file").exists(), "{reply:?}");
}

#[test]
fn a_powershell_without_its_editor_runs_commands_without_codes() {
    let Some(program) = (POWERSHELL.program)() else { return };
    let world = home();
    world.write(".config/powershell/profile.ps1", "Remove-Module PSReadLine");
    let (tmux, mut agent) = (Tmux::start(&world, "tmux"), world.agent(&[]));
    tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s {program}"));
    agent.sees("prompt");
    for (command, output) in [("echo a", "a"), ("cd /usr", ""), ("sh -c pwd", "/usr")] {
        assert_eq!(agent.output(command, "prompt"), output);
    }
}

/// Closes each quote and bracket as it is opened, and doesn't step over the closing one when that is typed.
const PAIRING: &str = r#"Set-PSReadLineKeyHandler -Chord '"', "'", '(', '{' -ScriptBlock {
    param($key)
    [Microsoft.PowerShell.PSConsoleReadLine]::Insert(('""', "''", '()', '{}' | Where-Object { $_[0] -eq $key.KeyChar }))
    [Microsoft.PowerShell.PSConsoleReadLine]::BackwardChar()
}"#;

#[test]
fn a_key_binding_of_powershells_changes_no_command() {
    let Some(program) = (POWERSHELL.program)() else { return };
    let world = home();
    world.write("pairing.ps1", PAIRING);
    let Setup { agent, tmux, .. } = &mut share(&world, &program);
    agent.run(". ./pairing.ps1").expect("exit 0");
    assert!(!tmux.screen().contains("__pti"), "{}", tmux.screen());
    assert_eq!(agent.output(r#"'a "b (c'"#, "exit 0"), r#"a "b (c"#);
    assert_eq!(agent.output("'('\nsh -c 'exit 3'", "exit 3"), "(");
    agent.run(r#"sh -c 'echo \(twice >>recalled'"#).expect("exit 0");
    agent.sees("prompt");
    world.is_at_rest();
    tmux.press(&["Up", "Enter"]);
    world.file_has("recalled", "(twice\n(twice\n");
}

/// A home folder in which PowerShell has the prompt that it has on Windows.
fn windows_home(profile: &str) -> World {
    let (world, prompt) = (home(), r#"function prompt { "PS C:\$(Split-Path -Leaf $PWD)> " }"#);
    world.write(".config/powershell/profile.ps1", format!("{prompt}\n{profile}"));
    world
}

#[test]
fn at_its_prompt_on_windows_powershell_gives_codes_between_visible_markers() {
    let Some(program) = (POWERSHELL.program)() else { return };
    let world = windows_home("");
    world.write("pairing.ps1", PAIRING);
    let setup = &mut share(&world, &program);
    let Setup { agent, tmux, .. } = setup;
    assert_eq!(agent.output(POWERSHELL.script[0], "exit 0"), "1\n2\n3");
    agent.run(POWERSHELL.exits).expect("exit 3").notes("subshell");
    assert_eq!(agent.output(&format!("'{}'.Length", "x".repeat(2000)), "exit 0"), "2000");
    assert!(!world.log().contains("function global") && world.log().matches("$token=''").count() <= 1);
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    tmux.press(&["C-c"]);
    agent.go_on().expect("exit 130");
    agent.sees("prompt");
    tmux.enter("cd /usr");
    tmux.shows(r"PS C:\usr>");
    agent.sees("prompt");
    agent.run("cd ~; . ./pairing.ps1").error("changed");
    agent.run("cd ~; . ./pairing.ps1").expect("exit 0");
    for (command, output) in POWERSHELL.prints {
        assert_eq!(agent.output(command, "exit 0"), *output, "{command}");
    }
    for (command, status) in POWERSHELL.ends {
        let reply = agent.run(command);
        assert_eq!(reply.status(), *status, "{command}: {reply:?}");
    }
}

#[test]
fn at_its_prompt_on_windows_powershell_gives_codes_beyond_ssh() {
    let Some(program) = (POWERSHELL.program)() else { return };
    let world = windows_home(PAIRING);
    let _sshd = Sshd::behind_relay(&world, &program, Duration::ZERO);
    let Setup { agent, .. } = &mut share(&world, &SSH.join(" "));
    agent.run("sh -c 'exit 3'").expect("exit 3");
    agent.run("cd /usr").expect("exit 0").notes("usr>");
    assert_eq!(agent.run("sh -c pwd").whole, "/usr\n[exit 0]");
}

#[test]
fn at_its_prompt_on_windows_a_powershell_that_takes_no_hook_gives_no_codes() {
    let Some(program) = (POWERSHELL.program)() else { return };
    for profile in ["Remove-Module PSReadLine", "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'"] {
        let world = windows_home(profile);
        let (tmux, mut agent) = (Tmux::start(&world, "tmux"), world.agent(&[]));
        tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s {program}"));
        agent.sees("prompt");
        for (command, output) in [("echo a", "a"), ("cd /usr", ""), ("sh -c pwd", "/usr")] {
            assert_eq!(agent.output(command, "prompt"), output, "{profile}");
        }
    }
}

macro_rules! in_each {
    ($($name:ident: $dialect:expr;)+) => {$(
        mod $name {
            use super::*;

            in_each!(@tests $dialect;
                commands_give_their_own_output_and_code
                the_person_keeps_their_screen_and_their_turn
                it_is_hooked_unasked_beyond_ssh
                it_is_hooked_in_a_pane_of_tmux
                without_a_hook_a_run_ends_at_any_folders_prompt
            );
        }
    )+};
    (@tests $dialect:expr; $($test:ident)+) => {$(
        #[test]
        fn $test() {
            ($dialect.program)().into_iter().for_each(|program| super::$test(&$dialect, &program));
        }
    )+};
}

in_each! {
    powershell: POWERSHELL;
    tcsh: TCSH;
    nushell: NUSHELL;
    elvish: ELVISH;
    xonsh: XONSH;
}
