//! A terminal that isn't shared yet, and the start-up lines that make every terminal one.

use serde_json::json;

use crate::harness::{Agent, BASH, PAIRTTY, SSH, Sshd, Terminal, World, conda, holds, until};

fn on_standby(world: &World, flags: &[&str]) -> Terminal {
    let terminal = Terminal::start(world, &[&[PAIRTTY, "wrap", "--standby"], flags, BASH].concat());
    terminal.shows("$ ");
    terminal
}

#[track_caller]
fn names_come_to(agent: &mut Agent, names: &[&str]) {
    until("the listing", || {
        let sessions = agent.sessions();
        holds(sessions.iter().map(|session| &session["name"]).eq(names), sessions)
    });
}

/// The files in the home folder that have anything in them, but for those through which shells are started.
fn stored_files(world: &World) -> String {
    let words = ["find", ".pairtty", "-type", "f", "-size", "+0", "-not", "-path", "*/startup/*"];
    String::from_utf8(world.command(&words).output().unwrap().stdout).unwrap()
}

/// Has the shell print `PAIRTTY_STANDBY` and `more`, and waits for `expected`.
#[track_caller]
fn says(terminal: &Terminal, more: &str, expected: &str) {
    terminal.press(format!("sh -c 'echo \"<$PAIRTTY_STANDBY$0>\"' \"{more}\"\r"));
    terminal.shows(expected);
}

#[test]
fn it_is_unlisted_and_stores_nothing_and_leaves_other_keys_to_the_program() {
    let world = World::new();
    let (mut terminal, mut agent) = (on_standby(&world, &["--record"]), world.agent(&[]));
    terminal.press("echo sec$((1+1))ret; head -c 7 | od -An -c\r");
    terminal.shows("sec2ret");
    terminal.press("\x1dd\x1da\x1dy\r");
    terminal.shows("035   d 035   a 035   y");
    assert!(agent.sessions().is_empty());
    for name in ["standby", "bash"] {
        agent.call("read", json!({"session": name})).error("no_session");
    }
    let mut by_socket = world.agent(&["--dialect", "socket-pty"]);
    let address = format!("unix:{}", world.path(".pairtty/sock/standby@.sock").display());
    let reply = by_socket.call("read", json!({"address": address}));
    assert!(reply.is_error && reply.whole.contains("standby") && !reply.whole.contains("sec2ret"), "{reply:?}");

    // The keys that stop and resume agents work in it too.
    assert_eq!(stored_files(&world), "");
    terminal.press("\x1ds");
    terminal.shows("agents stopped in 0 sessions");
    agent.call("spawn", json!({})).error("denied");
    terminal.press("\x1da");
    terminal.shows("agents resumed");
    terminal.press("exit 3\r");
    assert_eq!(terminal.exit_code(), Some(3));
    drop((agent, by_socket));
    world.is_left_empty();
    assert_eq!((stored_files(&world), world.files("log"), world.files("ended")), Default::default());
    assert!(!world.cli(&["history"]).1.contains("sec"));
}

#[test]
fn the_key_shares_it_with_its_last_2000_lines_under_the_name_of_where_it_is() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (mut terminal, mut agent) = (on_standby(&world, &["--record"]), world.agent(&[]));
    terminal.press("echo ear$((1+1))ly; seq 3000; echo do$((1+1))ne\r");
    terminal.shows("do2ne");
    terminal.shows_times("$ ", 2);
    terminal.press(format!("{}\r", SSH.join(" ")));
    terminal.shows("far$ ");
    terminal.press("uname\r");
    terminal.shows_times("far$ ", 2);
    world.is_at_rest();
    terminal.press("\x1dp");
    terminal.shows("sharing web1 (guard) with its last 2000 lines");
    let found = agent.call("read", json!({"session": "web1", "grep": "^(ear|10[01]0$|do)"}));
    assert!(
        found.text().contains("1010") && found.text().contains("do2ne") && !found.text().contains("1000"),
        "{found:?}"
    );
    let history = agent.call("history", json!({"session": "web1"})).whole;
    assert!(history.contains("ssh -F") && history.contains("uname") && !history.contains("seq"), "{history}");
    let timed = agent.call("read", json!({"session": "web1", "from_line": 3000, "to_line": 3000, "times": true}));
    assert!(timed.text().starts_with("(time unknown)"), "{timed:?}");
    agent.call("run", json!({"session": "web1", "command": "echo la$((1+1))ter"})).expect("exit 0");
    terminal.press("\x1dp");
    agent.is_in("private");
    terminal.press("\x1dd");
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.shows("`pairtty attach web1` goes back");

    until("the files", || {
        holds(world.log().contains("\nla2ter") && world.stored().contains(r"la2ter\r\n"), world.log())
    });
    assert!(world.log().contains("since the terminal was on standby") && world.log().contains("\n1010\n"));
    assert!(world.cli(&["log", "--audit", "web1"]).1.contains("echo la"));
    assert!(!world.stored().contains("ear2ly") && !world.stored().contains("echo ear"));
}

#[test]
fn a_message_shares_it_once_that_is_sent() {
    let world = World::new();
    let (terminal, mut agent) = (on_standby(&world, &["-n", "s"]), world.agent(&[]));
    terminal.press("ls /missing\r");
    terminal.shows_times("$ ", 2);
    terminal.press("\x1dmnever mind");
    terminal.shows("share the last 2000 lines and say: never mind");
    terminal.press("\x03\x1d?");
    terminal.shows("on standby");
    assert!(agent.sessions().is_empty() && stored_files(&world).is_empty());

    terminal.press("\x1dmwhy?\r");
    names_come_to(&mut agent, &["s"]);
    let message = agent.call("talk", json!({"wait": true})).expect("message");
    assert!(message.whole.contains("why?") && message.whole.contains("ls /missing"), "{message:?}");
    until("the log", || holds(world.stored().contains("No such file"), world.stored()));
}

#[test]
fn a_session_within_it_has_the_keys_and_another_standby_is_none() {
    let world = World::new();
    let (terminal, mut agent) = (on_standby(&world, &["-n", "s"]), world.agent(&[]));
    terminal.press("PS1='in$ ' pairtty wrap -n in bash --norc\r");
    terminal.shows("sharing in");
    terminal.shows_times("in$ ", 2);
    terminal.press("\x1dp");
    agent.is_in("private");
    terminal.press("echo sec$((1+1))ret; exit\r");
    names_come_to(&mut agent, &[]);
    until("the outer prompt", || {
        holds(terminal.text().rsplit("sec2ret").next().unwrap().contains("$ "), terminal.text())
    });
    terminal.press("env -u PAIRTTY_STANDBY pairtty wrap --standby sh -c 'echo \"<$PAIRTTY_STANDBY>\"'\r");
    terminal.shows("<off>");
    terminal.press("\x1dp");
    names_come_to(&mut agent, &["s"]);
    let all = agent.call("read", json!({"from_line": 1}));
    assert!(all.text().contains("<off>") && !all.text().contains("sec2ret"), "{all:?}");
}

#[test]
fn each_shells_line_starts_the_same_shell_on_standby_once() {
    let eval = |shell| format!("eval \"$(pairtty init {shell})\"");
    let fish = ".config/fish/config.fish";
    let mut cases = vec![
        (".bashrc", eval("bash"), "bash".into()),
        (".bash_profile", eval("bash"), "-a -bash bash".into()),
        (".zshrc", eval("zsh"), "zsh".into()),
        (".profile", eval("dash"), "-a -dash dash".into()),
        (".mkshrc", eval("mksh"), "mksh".into()),
        (".kshrc", eval("ksh"), "ksh".into()),
        (".tcshrc", "eval \"`pairtty init tcsh`\"".into(), "tcsh".into()),
        (".tcshrc", "eval \"`pairtty init tcsh`\"".into(), "-a -tcsh tcsh".into()),
        (fish, "pairtty init fish | source".into(), "fish".to_owned()),
    ];
    cases.extend(
        conda("fish").map(|program| (fish, "pairtty init fish | source".into(), format!("env TERM=vt100 {program}"))),
    );
    for (file, line, start) in cases {
        let world = World::new();
        world.spare_fish_the_manuals();
        // /etc/profile replaces PATH.
        let path = if file.ends_with("profile") {
            format!("PATH={}:$PATH", PAIRTTY.trim_end_matches("pairtty"))
        } else {
            String::new()
        };
        world.write(file, format!("{path}\n{line}\nsh -c 'echo $PAIRTTY_STANDBY >>~/read'\n"));
        let terminal = Terminal::start(&world, &["bash", "-c", &format!("exec {start}")]);
        world.file_has("read", "standby\n");
        terminal.press("\x1dp");
        let mut agent = world.agent(&[]);
        until(&start, || holds(agent.sessions().len() == 1, terminal.text()));
        let command = agent.sessions()[0]["command"].clone();
        assert_eq!(command.as_array().unwrap().last().unwrap() == "-l", start.starts_with("-a"), "{command}");
    }
}

#[test]
fn scripts_are_left_alone_and_whatever_is_broken_the_person_gets_their_shell() {
    let world = World::new();
    let lines = world.cli(&["init", "bash"]).1;
    world.write(".bashrc", format!("{lines}PS1='ready$ '\n"));
    let shell = || {
        let terminal = Terminal::start(&world, &["bash"]);
        terminal.shows("ready$ ");
        terminal
    };
    // As sshd starts it for scp, and as an editor does to learn its variables.
    let piped = world.command(&["bash", "-c", ". ~/.bashrc; echo \"<$PAIRTTY_STANDBY>\""]).output().unwrap();
    assert_eq!((&piped.stdout[..], &piped.stderr[..]), (&b"<>\n"[..], &b""[..]));
    world.write("script", "echo \"<$PAIRTTY_STANDBY>\"");
    for words in [&["bash", "-i", "script"][..], &["bash", "-ic", ". ./script"]] {
        Terminal::start(&world, words).shows("<>");
    }

    let terminal = shell();
    terminal.press("env -u PAIRTTY_STANDBY bash\r");
    terminal.shows_times("ready$ ", 2);
    says(&terminal, "$SHLVL", "<2>");
    terminal.press("exit\r");
    terminal.shows_times("ready$ ", 4);
    says(&terminal, "$SHLVL", "<standby1>");
    terminal.press("kill -KILL $PPID\r");
    terminal.shows("no standby here");
    until("a new shell", || {
        holds(terminal.text().rsplit("no standby").next().unwrap().contains("ready$ "), terminal.text())
    });
    says(&terminal, "", "<off>");

    world.configure("mode = ");
    let terminal = shell();
    terminal.shows("config.toml");
    says(&terminal, "", "<off>");
    for broken in ["exit 0", "echo exec false; exit 1", "echo nonsense", "kill -SEGV $$", "exit 127"] {
        world.stand_in("pairtty", broken);
        says(&shell(), "", "<>");
    }
}
