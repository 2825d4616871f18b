//! `run` and turn-taking, case by case, in every shell and set-up. tmux is the person's terminal.

mod dialects;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

use crate::harness::{Agent, SSH, Sshd, Tmux, World, conda, holds, until};

/// One shell, shared, with an agent that has run a command in it.
struct Setup<'a> {
    world: &'a World,
    tmux: Tmux<'a>,
    agent: Agent,
    fish: bool,
    /// The screen before the agent's first command.
    first_screen: String,
}

/// Starts `shell` with these start-up files. `inner` is a shell to start within it first.
fn with(shell: &str, files: &[(&str, &str)], inner: Option<&str>, test: fn(&mut Setup<'_>)) {
    let world = World::new();
    let _sshd = shell.starts_with("ssh").then(|| Sshd::start(&world));
    world.write("gate", World::GATE);
    world.write(".config/fish/config.fish", "set -g fish_greeting\nset -g fish_autosuggestion_enabled 0");
    world.spare_fish_the_manuals();
    files.iter().for_each(|(name, text)| drop(world.write(name, text)));
    let (tmux, mut agent) = (Tmux::start(&world, "tmux"), world.agent(&[]));
    tmux.enter(&format!("clear; exec pairtty wrap --quiet -n s {shell}"));
    agent.sees("prompt");
    inner.into_iter().for_each(|inner| agent.enter(inner));
    agent.call("screen", json!({"idle_ms": 200}));
    let first_screen = tmux.screen();
    assert_eq!(agent.run("echo hi").notes("now ").expect("exit 0").text(), "hi");
    test(&mut Setup { world: &world, tmux, agent, fish: shell.contains("fish"), first_screen });
}

impl Setup<'_> {
    fn pick<'t>(&self, posix: &'t str, fish: &'t str) -> &'t str {
        if self.fish { fish } else { posix }
    }

    #[track_caller]
    fn is_refused(&mut self) {
        self.agent.sees("person_typing");
        self.agent.call("run", json!({"command": "echo mixed", "timeout_ms": 1})).error("person_typing");
        self.agent.call("send", json!({"text": "echo mixed", "timeout_ms": 1})).error("person_typing");
        self.agent.call("send_key", json!({"key": "enter", "timeout_ms": 1})).error("person_typing");
    }

    #[track_caller]
    fn goes_ahead(&mut self) {
        self.agent.sees("prompt");
        assert_eq!(self.agent.output("echo agent", "exit 0"), "agent");
    }
}

fn the_person_sees_just_the_command_and_has_it_in_their_history(setup: &mut Setup<'_>) {
    let words = |screen: &str| screen.split_whitespace().map(String::from).collect::<Vec<_>>();
    until("the command, its output and the same prompt", || {
        let (before, mut screen) = (words(&setup.first_screen), setup.tmux.screen());
        // ksh93's editor takes the tty only after its prompt. Beyond ssh that can't be seen, and the tty may echo the line too.
        if setup.first_screen.contains("far$ PS1='# ' ksh93") {
            screen = screen.replacen("echo hiecho hi", "echo hi", 1);
        }
        let added: Vec<String> = words(&screen).into_iter().filter(|word| !before.contains(word)).collect();
        let last = |screen: &str| screen.trim_end().lines().last().map(String::from);
        holds(
            added == ["echo", "hi", "hi"] && last(&screen) == last(&setup.first_screen),
            (&setup.first_screen, screen),
        )
    });
    assert!(!setup.world.log().contains("__pt"));
    // dash has no history.
    if setup.agent.run("sh -c 'cat /proc/$PPID/comm'").text() != "dash" {
        setup.agent.run("echo twice >>recalled").expect("exit 0");
        setup.agent.sees("prompt");
        setup.tmux.press(&["Up", "Enter"]);
        setup.world.file_has("recalled", "twice\ntwice\n");
    }
}

fn awkward_commands_run_as_in_a_script(setup: &mut Setup<'_>) {
    let (long, lines) = ("x".repeat(20_000), "^a^b\n~.\n~~~");
    let posix = [
        ("cat <<'E'\n\ta!b 'c'\nE".to_owned(), "\ta!b 'c'"),
        (format!("cat <<'E'\n{lines}\nE"), lines),
        ("x=5; f() { echo $x; }".into(), ""),
        ("f".into(), "5"),
    ];
    let fish =
        [(format!("echo '{lines}'"), lines), ("set x 5\nfunction f\necho $x\nend".into(), ""), ("f".into(), "5")];
    let both = [
        ("echo hi # note".to_owned(), "hi"),
        ("echo \"a!b\" 'é漢'".into(), "a!b é漢"),
        ("printf 'cost in $ '; sleep 0.4; echo real".into(), "cost in $ real"),
        ("printf 'no newline'".into(), "no newline"),
        ("printf '1%%\\r2%%\\n\\nend\\n'".into(), "2%\n\nend"),
        ("printf '%s' 'a\tb\x01' | wc -c".into(), "4"),
        (format!("echo {long} | wc -c"), "20001"),
        (format!("echo {}", &long[..150]), &long[..150]),
    ];
    for (command, output) in both.iter().chain(if setup.fish { &fish[..] } else { &posix[..] }) {
        assert_eq!(setup.agent.output(command, "exit 0"), *output, "{command:.60}");
    }
    setup.agent.run("sleep 0 &").expect("exit 0");
    setup.agent.run("wait; sh -c 'exit 7'").expect("exit 7");
    setup.agent.run("# only a comment").expect("exit 0");
    setup.agent.run("no-such-command").expect("exit 127");
    for broken in ["echo )", "echo 'open", "echo 'open\nstill"] {
        let status = setup.agent.run(broken).status().to_owned();
        assert!(
            ["syntax_error", "exit 1", "exit 2", "exit 3", "exit 123"].contains(&status.as_str()),
            "{broken}: {status}"
        );
        assert_eq!(setup.agent.output("echo clean", "exit 0"), "clean");
    }
}

/// The text goes through every way of typing a command: as it is, quoted, pasted, and over several lines.
fn any_text_in_a_command_arrives_as_it_was_given(setup: &mut Setup<'_>) {
    let piece = prop_oneof![
        8 => r#"['"\\$`!#~^%&|;<>(){}\[\]*?=. a0-]"#,
        3 => "[\n\t]|\n[~^#]|\\\\\n|\\\\[0ncx]|%s|!!|\\$\\(a\\)|\x1b\\[201~",
        2 => "[\x01-\x0c\x0e-\x1f\x7f\u{80}\u{9b}é漢\u{301}\u{200b}😀]",
        1 => "b{150,260}",
    ];
    let config = ProptestConfig {
        cases: 10,
        rng_seed: RngSeed::Fixed(7770),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let config = proptest::test_runner::contextualize_config(ProptestConfig { max_shrink_iters: 0, ..config });
    let setup = std::cell::RefCell::new(setup);
    let checked = TestRunner::new(config).run(&prop::collection::vec(piece, 0..30), |pieces| {
        let (Setup { agent, world, fish, .. }, text) = (&mut **setup.borrow_mut(), pieces.concat());
        let quoted = if *fish { text.replace('\\', r"\\").replace('\'', r"\'") } else { text.replace('\'', r"'\''") };
        agent.run(&format!("printf %s '{quoted}' >given")).expect("exit 0");
        prop_assert_eq!(std::fs::read_to_string(world.path("given")).unwrap(), text);
        Ok(())
    });
    checked.unwrap();
}

fn no_command_ends_the_login(setup: &mut Setup<'_>) {
    let options = setup.pick("echo $-", "echo $fish_pid");
    let before = setup.agent.output(options, "exit 0");
    setup.agent.run("false || exit 3").expect("exit 3").notes("subshell");
    if !setup.fish {
        assert_eq!(setup.agent.output("set -eu; false; echo after", "exit 1"), "");
        setup.world.write("strict", "set -e");
        setup.agent.run(". ./strict").expect("exit 0").notes("set -e, which is off again");
    }
    setup.agent.run("false").expect("exit 1");
    assert_eq!(setup.agent.output(options, "exit 0"), before);
}

fn goes_on_through_a_question(agent: &mut Agent) {
    assert_eq!(agent.run("sh -c 'printf \"Go on? \"; read x; exit $x'").needs("question").text(), "Go on? ");
    agent.run("echo typed").error("not_ready");
    agent.call("send", json!({"text": "5"}));
    agent.go_on().expect("exit 5");
}

fn goes_on_through_a_pager(agent: &mut Agent, tmux: &Tmux<'_>, command: &str) {
    agent.run(command).needs("pager");
    agent.run("echo typed").error("not_ready");
    tmux.press(&["q"]);
    agent.go_on().expect("exit 0").notes("isn't whole");
    agent.sees("prompt");
}

fn goes_on_through_an_editor(agent: &mut Agent) {
    agent.run("vim -u NONE -n -i NONE").needs("full-screen");
    agent.run("echo typed").error("not_ready");
    agent.call("send", json!({"text": ":cq"}));
    agent.go_on().expect("exit 1");
}

fn a_run_goes_on_through_input_and_interruptions(setup: &mut Setup<'_>) {
    let Setup { agent, tmux, world, .. } = setup;
    agent.leave_running("sh -c 'echo started; exec sleep 99'; echo second");
    tmux.press(&["C-c"]);
    let interrupted = agent.go_on().expect("exit 130").notes("ctrl-c");
    assert!(!interrupted.text().contains("second"), "{interrupted:?}");

    agent.call("run", json!({"command": "sh gate; echo ok | tee -a once", "timeout_ms": 100})).expect("running");
    agent.run("echo too soon").error("busy");
    world.open_gate();
    assert_eq!(agent.go_on().expect("exit 0").text(), "ok");
    world.file_has("once", "ok\n");

    goes_on_through_a_question(agent);
    goes_on_through_a_pager(agent, tmux, "seq 200 | LESS=FRX less");
    goes_on_through_an_editor(agent);

    agent.call("run", json!({"command": "sh -c 'echo starting; exit 6'", "wait_for": "ready"})).expect("exit 6");
    agent.call("send", json!({"text": "sh -c 'echo starting; exit 8'", "wait_for": "ready"})).expect("exit 8");

    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    agent.press("ctrl-z");
    agent.go_on().expect("suspended");
}

fn the_persons_draft_is_never_joined(setup: &mut Setup<'_>) {
    setup.agent.sees("prompt");
    setup.tmux.press(&["-l", "echo HALF "]);
    setup.is_refused();
    setup.tmux.enter("done >draft");
    setup.world.file_has("draft", "HALF done\n");
    setup.agent.sees("prompt");
    setup.agent.run("true").expect("exit 0").notes("the person ran 1 command ");

    for erase in [&["BSpace", "BSpace"][..], &["C-u"], &["C-w"], &["C-c"]] {
        setup.agent.sees("prompt");
        setup.tmux.press(&["ab"]);
        setup.agent.sees("person_typing");
        // A shell may take a Ctrl-C before the keys that it has yet to draw.
        until("their echo", || {
            let screen = setup.tmux.screen();
            holds(screen.trim_end().lines().last().is_some_and(|line| line.contains("ab")), screen)
        });
        setup.world.is_at_rest();
        setup.tmux.press(erase);
        setup.goes_ahead();
    }

    setup.agent.leave_running("echo started; sh gate; seq 30");
    setup.tmux.press(&["-l", "echo AHEAD "]);
    setup.is_refused();
    setup.world.open_gate();
    setup.agent.go_on().expect("exit 0").notes("the person typed");
    setup.is_refused();
    setup.tmux.enter("done >draft");
    setup.world.file_has("draft", "AHEAD done\n");
    setup.goes_ahead();

    setup.agent.sees("prompt");
    setup.tmux.enter("echo 'open");
    setup.is_refused();
    setup.world.is_at_rest();
    setup.tmux.press(&["C-c"]);
    setup.goes_ahead();
}

fn a_command_runs_only_where_the_agent_thinks_it_does(setup: &mut Setup<'_>) {
    setup.agent.run("cd /usr").expect("exit 0").notes(":/usr");
    assert_eq!(setup.agent.run("pwd").whole, "/usr\n[exit 0]");
    setup.agent.sees("prompt");
    setup.tmux.enter("cd; sh -c 'echo why; exit 9'");
    until("the person's command", || {
        let status = setup.agent.status();
        let last = status["commands"].as_array().and_then(|commands| commands.last()).cloned().unwrap_or_default();
        holds(
            last["by"] == "person" && last["exit_code"] == 9 && last["command"] == "cd; sh -c 'echo why; exit 9'",
            status,
        )
    });
    assert!(setup.agent.run("echo x >>ran").error("changed").contains("why"));
    setup.agent.run("echo x >>ran").expect("exit 0");
    setup.world.file_has("ran", "x\n");
}

macro_rules! in_each {
    ($($name:ident: $shell:expr, $files:expr, $inner:expr;)+) => {$(
        mod $name {
            use super::*;

            in_each!(@tests $shell, $files, $inner;
                the_person_sees_just_the_command_and_has_it_in_their_history
                awkward_commands_run_as_in_a_script
                any_text_in_a_command_arrives_as_it_was_given
                no_command_ends_the_login
                a_run_goes_on_through_input_and_interruptions
                the_persons_draft_is_never_joined
                a_command_runs_only_where_the_agent_thinks_it_does
            );
        }
    )+};
    (@tests $shell:expr, $files:expr, $inner:expr; $($test:ident)+) => {$(
        #[test]
        fn $test() {
            let shell: Option<String> = $shell;
            shell.into_iter().for_each(|shell| with(&shell, $files, $inner, super::$test));
        }
    )+};
}

fn named(shell: &str) -> Option<String> {
    Some(shell.into())
}

const STARSHIP: &[(&str, &str)] = &[
    (".bashrc", "eval \"$($STARSHIP init bash)\""),
    (
        ".config/starship.toml",
        "format = '$directory$line_break$character'\nscan_timeout = 5000\ncommand_timeout = 5000",
    ),
];

in_each! {
    bash: named("bash"), &[(".bashrc", r"PS1='\[\e[32m\]\u\[\e[m\]$ '; PROMPT_COMMAND='true'")], None;
    bash_in_vi_mode: named("bash"), &[(".bashrc", "set -o vi; PS1='$ '")], None;
    bash_without_paste: named("bash"), &[(".bashrc", "bind 'set enable-bracketed-paste off'; PS1='$ '")], None;
    bash_with_starship: conda("starship").map(|path| format!("env STARSHIP={path} bash")), STARSHIP, None;
    zsh_with_a_right_prompt: named("zsh"), &[(".zshrc", "PS1='z%% ' RPS1='right'; bindkey -e")], None;
    zsh_after_exec: named("bash --norc"), &[(".zshrc", "PS1='z%% '; bindkey -e")], Some("exec zsh");
    fish: named("fish"), &[], None;
    fish_4: conda("fish"), &[], None;
    fish_not_started_by_us: named("env fish"), &[], None;
    dash: named("dash"), &[], None;
    ash: named("busybox ash"), &[], None;
    mksh: named("mksh"), &[(".mkshrc", "")], None;
    ksh93: named("ksh93"), &[(".kshrc", "set -o emacs")], None;
    bash_beyond_ssh: Some(SSH.join(" ")), &[], None;
    dash_beyond_ssh: Some(SSH.join(" ")), &[], Some("PS1='# ' dash");
    ksh93_beyond_ssh: Some(SSH.join(" ")), &[(".kshrc", "set -o emacs")], Some("PS1='# ' ksh93");
    ash_beyond_ssh: Some(SSH.join(" ")), &[], Some("PS1='# ' busybox ash");
}
