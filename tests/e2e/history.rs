//! The record of commands, the lines' times, `history`, and reading a session by its id.

use std::time::Duration;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{
    Agent, BASH, Board, Lab, PAIRTTY, Pane, ROOT, SSH, Sshd, Terminal, Tmux, World, holds, signal, until,
};

/// What `pairtty history --json FLAGS` gives.
fn entries(world: &World, flags: &[&str]) -> Vec<Value> {
    let (code, text, error) = world.cli(&[&["history", "--json"], flags].concat());
    assert_eq!(code, 0, "{error}");
    serde_json::from_str::<Value>(&text).unwrap()["entries"].as_array().unwrap().clone()
}

/// Each entry as `BY: COMMAND = CODE`, with its state for a code that it lacks.
fn listed(world: &World, flags: &[&str]) -> Vec<String> {
    let brief = |entry: Value| {
        let text = |field: &str| entry[field].as_str().unwrap_or_default().to_owned();
        let by = if entry["by"] == "person" || entry["by"].is_null() { text("by") } else { "agent".into() };
        format!(
            "{by}: {} = {}",
            text("command"),
            entry["exit_code"].as_i64().map_or(text("state"), |it| it.to_string())
        )
    };
    entries(world, flags).into_iter().map(brief).collect()
}

/// Waits until the last entry is `wanted`.
#[track_caller]
fn ends_with(world: &World, wanted: &str) {
    until(wanted, || {
        let found = listed(world, &[]);
        holds(found.last().is_some_and(|last| last == wanted), found)
    });
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// The time before the line that is `text`, in lines that have their times.
#[track_caller]
fn time_of(lines: &str, text: &str) -> i64 {
    let line = lines.lines().filter_map(|line| line.split_once(' ')).find(|(_, rest)| *rest == text);
    line.unwrap_or_else(|| panic!("{text} in {lines}")).0.parse::<Timestamp>().unwrap().as_millisecond()
}

#[test]
fn commands_outlast_their_sessions_name_and_its_id_still_reads_it() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    terminal.press("echo disk $((6*7)) is full; false\r");
    ends_with(&world, "person: echo disk $((6*7)) is full; false = 1");
    agent.call("read", json!({}));
    let script = format!("echo {}\nexport API_TOKEN=q8Zr4Tt7Lm2Xw9Kd", "x".repeat(600));
    agent.run(&script).expect("exit 0");
    terminal.press("\x1dpecho hush$?\r");
    terminal.shows("hush0");
    let hidden = agent.call("history", json!({})).expect("ok").notes("left out while it is private");
    assert_eq!(hidden.text(), "");
    let id = agent.sessions()[0]["id"].as_str().unwrap().to_owned();
    agent.call("read", json!({"session": id})).error("private");
    terminal.press("\x1dp");
    agent.is_in("guard");
    terminal.press("exit 3\r");
    assert_eq!(terminal.exit_code(), Some(3));
    until("its host's end", || holds(world.files("lock").is_empty(), world.files("lock")));

    let (_terminal, mut agent) = world.shell(BASH);
    agent.output("seq 3", "exit 0");
    let masked = format!("agent: {} = 0", script.replace("q8Zr4Tt7Lm2Xw9Kd", "[masked: token]"));
    let old = ["person: echo disk $((6*7)) is full; false = 1", &masked, "person: exit 3 = unknown"];
    assert_eq!(listed(&world, &[&id]), old);
    assert_eq!(listed(&world, &["[st]"]), [&old[..], &["agent: seq 3 = 0"]].concat());
    assert_eq!(listed(&world, &["--failed", "--since", "1h"]), old[..1]);
    assert!(listed(&world, &["--until", "1h"]).is_empty());
    assert!(!world.stored().contains("hush") && !world.stored().contains("q8Zr"));

    let [found] = &entries(&world, &["--grep", r"^disk \d+"])[..] else { panic!() };
    assert!(found["place"].as_str().unwrap().ends_with(world.path("").to_str().unwrap().trim_end_matches('/')));
    assert!(found["duration_ms"].is_u64() && found["id"] == id && found["matches"][0]["line"] == found["from_line"]);
    let page = json!({"session": id, "from_line": found["from_line"], "to_line": found["to_line"]});
    assert_eq!(agent.call("read", page).expect("ended 3").text(), "disk 42 is full");
    assert_eq!(agent.call("status", json!({"session": id})).json()["name"], "s");
    agent.call("send", json!({"session": id, "text": "x"})).error("ended");
    assert!(!agent.run("true").has_note("new"), "reading the old one has cost the reader nothing");
    assert!(world.cli(&["log", "--audit", &id]).1.contains("export API_TOKEN"));
    let all = world.cli(&["ls", "--all"]).1;
    assert!(all.lines().count() == 3 && all.lines().any(|row| row.contains(&id) && row.contains("ended 3")), "{all}");
    let mut limited = world.agent(&["--only", "web*"]);
    limited.call("read", json!({"session": id})).error("no_session");
    assert_eq!(limited.call("history", json!({"session": "*"})).text(), "");
    for bad in [json!({"since": "soon"}), json!({"grep": "("}), json!({"since": "1h", "until": "2h"})] {
        agent.call("history", bad).error("bad_argument");
    }
}

/// Has the person enter `line`, and waits for the `next` prompt.
#[track_caller]
fn enter(terminal: &Terminal, agent: &mut Agent, line: &str, next: &str) {
    let total = |agent: &mut Agent| agent.call("read", json!({"from_line": 1})).text().lines().count();
    let before = total(agent);
    terminal.press(format!("{line}\r"));
    until(next, || {
        let text = agent.call("read", json!({"from_line": 1})).text().to_owned();
        holds(text.lines().count() > before && text.trim_end_matches("[main]").trim_end().ends_with(next), text)
    });
}

#[test]
fn beyond_ssh_the_persons_commands_are_listed_by_their_echo_and_no_password_is() {
    let world = World::new();
    let (_sshd, _relay) = Sshd::behind_relay(&world, "env PS1='far$ ' bash --norc", Duration::from_millis(20));
    world.write(".zshrc", "PROMPT='far%% ' RPROMPT='[main]'");
    world.write("notes", "me@db1:~$ rm -rf never\n");
    let (terminal, mut agent) = world.shell(SSH);
    for (line, next) in [
        ("read -s -p 'Password: ' x; echo; cat notes", "Password:"),
        ("hunter2", "far$"),
        ("read -s -p 'db> ' x; echo ok", "db>"),
        ("unechoed", "far$"),
        ("read -p 'PIN> ' x", "PIN>"),
        ("4711", "far$"),
        ("\x1b[A\x15echo one two\x17three", "far$"),
        ("for n in 1 2; do", ">"),
        ("echo n$n; done", "far$"),
        ("zsh", "far%"),
        ("echo under   a theme", "far%"),
        ("exit", "far$"),
        ("never entered\x15", "far$"),
    ] {
        enter(&terminal, &mut agent, line, next);
    }
    terminal.press("echo ahead1\recho ahead2\r");
    ends_with(&world, "person: echo ahead2 = unknown");
    let commands = [
        "read -s -p 'Password: ' x; echo; cat notes",
        "read -s -p 'db> ' x; echo ok",
        "read -p 'PIN> ' x",
        "echo one three",
        "for n in 1 2; do\necho n$n; done",
        "zsh",
        "echo under   a theme",
        "exit",
        "echo ahead1",
        "echo ahead2",
    ];
    let mut wanted = vec![format!("person: {} = running", SSH.join(" "))];
    wanted.extend(commands.map(|command| format!("person: {command} = unknown")));
    assert_eq!(listed(&world, &[]), wanted);
    assert!(!world.stored().contains("hunter2") && !world.stored().contains("unechoed"));
    let found = &entries(&world, &["--grep", "^n2$"])[0];
    assert!(
        found["command"] == commands[4] && found["place"] == "far$" && found["matches"][0]["line"] == found["to_line"]
    );
    assert_eq!(agent.status()["commands"][3]["command"], commands[3]);

    // Once a run has hooked the shell, nothing is listed twice.
    agent.output("echo hooked", "exit 0");
    terminal.press("false\r");
    ends_with(&world, "person: false = 1");
    assert_eq!(listed(&world, &[])[wanted.len()..], ["agent: echo hooked = 0", "person: false = 1"]);
}

#[test]
fn the_persons_commands_are_listed_in_a_shared_pane_and_in_a_tmux_within() {
    let world = World::new();
    let (terminal, mut agent) = (Pane::start(&world, &[&["--no-hook"], BASH].concat()), world.agent(&[]));
    agent.read_until(r"\$ $");
    enter(&terminal, &mut agent, "echo in a pane", "$");
    ends_with(&world, "person: echo in a pane = unknown");
    assert_eq!(listed(&world, &[]).len(), 1);

    let world = World::new();
    world.write("far.conf", "set -g default-command \"exec env PS1='me@web1:~\\$ ' bash --norc\"");
    let ((terminal, mut agent), _tmux) = (world.shell(BASH), Tmux::at(&world, "far"));
    terminal.press("tmux -S far -f far.conf\r");
    agent.call("screen", json!({"wait_for": "me@web1"})).expect("matched");
    until("its prompt", || {
        let screen = agent.call("screen", json!({}));
        holds(screen.has_note("cursor row 1 col 12"), screen.whole)
    });
    terminal.press("echo within$?");
    agent.call("screen", json!({"wait_for": r"within\$"})).expect("matched");
    terminal.press("\r");
    ends_with(&world, "person: echo within$? = unknown");
}

#[test]
fn a_spawn_that_was_never_let_start_is_no_command() {
    let world = World::new();
    world.configure("[policy]\nask = ['^id']\n");
    let (terminal, mut agent) = world.shell(BASH);
    let call = agent.begin("spawn", json!({"name": "held", "command": "id -u", "wait_for": "never"}));
    terminal.shows("id -u");
    assert!(listed(&world, &[]).is_empty());
    terminal.answer(&world, "id -u", 'n');
    agent.finish(call);
    until("its end", || holds(world.files("ended") == ["held.json"], world.files("ended")));
    assert!(listed(&world, &[]).is_empty() && world.cli(&["history", "--events"]).1.contains("[declined] id -u"));
}

#[test]
fn each_line_has_the_time_at_which_it_came_and_a_result_with_times_keeps_to_its_size() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["tty"]);
    let mut moments = Vec::new();
    for line in ["one", "two", "three"] {
        let before = now_ms();
        board.print(format!("{line}\r\n"));
        agent.read_until(&format!("^{line}$"));
        let read = agent.call("read", json!({"times": true, "grep": format!("^{line}$")}));
        let time = time_of(read.text().split_once(": ").unwrap().1, line);
        moments.push((line, before, time));
        // The next line can't then pass with this one's time.
        until("a later time", || holds(now_ms() > time + 10, time));
    }
    board.print("line\r\n".repeat(2000) + "last");
    agent.read_until("last");
    let log = world.cli(&["log", "--times", "s"]).1;
    for (line, before, time) in moments {
        assert!(before - 3 <= time && time <= now_ms(), "{line}: {before} {time}");
        assert!(time_of(&log, line) >= time, "{line}");
    }
    assert!(time_of(&log, "last") >= time_of(&log, "line") && log.lines().count() == 2004);
    for mut arguments in [json!({"from_line": 1}), json!({"tail_lines": 2000}), json!({"grep": "line"})] {
        (arguments["times"], arguments["max_bytes"]) = (true.into(), 2000.into());
        let size = agent.call("read", arguments).text().len();
        assert!((1000..=2000).contains(&size), "{size}");
    }
    let [found] = &entries(&world, &["--grep", "^t"])[..] else { panic!() };
    assert!(found["kind"] == "output" && found["match_count"] == 2 && found["time_ms"] == time_of(&log, "two"));
}

#[test]
fn a_killed_host_has_left_its_commands_and_its_times() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    let (id, start) = (agent.sessions()[0]["id"].as_str().unwrap().to_owned(), now_ms());
    agent.output("echo before; false", "exit 1");
    terminal.press("echo going$?; sleep 999\r");
    // No call asks for them: they are written by themselves.
    until("the record", || holds(world.stored().contains("\necho going$?; sleep 999\n"), world.stored()));
    until("the log", || holds(world.log().contains("\ngoing1\n"), world.log()));
    signal(agent.host(), Signal::KILL);
    terminal.exit_code();
    assert_eq!(listed(&world, &[]), ["agent: echo before; false = 1", "person: echo going$?; sleep 999 = unknown"]);
    assert!(time_of(&world.cli(&["log", "--times", "s"]).1, "before") >= start - 3);
    let read = agent.call("read", json!({"session": id})).expect("ended");
    assert!(read.text().contains("\ngoing1\n[pairtty: the log stops here"), "{read:?}");
    assert!(world.cli(&["ls", "--all"]).1.contains(&id));
}

#[test]
fn the_markdown_has_approvals_refusals_and_diffs_and_no_terminal_text_is_markup() {
    let world = World::new();
    world.configure("[policy]\ndeny = ['^uptime']\nask = ['^date', '^id']\n");
    world.write("app.conf", "a = 1\n```\n<b>bold</b>\n");
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("uptime").error("policy");
    for (command, key) in [("date +%Y", 'y'), ("id -u", 'n')] {
        let call = agent.begin("run", json!({"command": command}));
        terminal.answer(&world, command, key);
        agent.finish(call);
    }
    agent.call("edit_file", json!({"path": "app.conf", "old": "a = 1", "new": "password = Zx81kkQp2w"})).expect("ok");
    agent.call("edit_file", json!({"path": "app.conf", "old": "absent", "new": "b"})).error("bad_argument");
    let mut failed = entries(&world, &["--failed"]);
    failed.retain(|entry| entry["state"] == "file");
    assert!(matches!(&failed[..], [edit] if edit["decision"] == "bad_argument"), "{failed:?}");
    agent.run("echo '`` <img src=x> [a](b)'").expect("exit 0");
    agent.run("cat <<'E'\n```\n# no heading\nE").expect("exit 0");
    agent.call("talk", json!({"text": "done, see <a>"})).expect("ok");
    terminal.press("\x1dm");
    terminal.press("*thanks*\r");
    until("the message", || holds(world.stored().contains("*thanks*"), terminal.text()));
    let page = world.cli(&["history", "--markdown"]).1;
    let parts = [
        "was **refused** `run` (policy): `uptime`",
        "The person **approved** `run` by",
        "The person **declined** `run` by",
        "\n  ````diff\n  @@ -1,3 +1,3 @@\n  -a = 1\n  +password = [masked: password]\n   ```\n   <b>bold</b>\n  ````\n",
        "**failed** with `edit_file`",
        ": ``` echo '`` <img src=x> [a](b)' ```\n",
        "\n  ````text\n  cat <<'E'\n  ```\n  # no heading\n  E\n  ````\n",
        "wrote to the person: `done, see <a>`",
        "The person wrote to the agents: `*thanks*`",
    ];
    let places = parts.map(|part| page.find(part).unwrap_or_else(|| panic!("{part} in {page}")));
    assert!(places.is_sorted() && !page.contains("Zx81"), "{page}");
    let edits = agent.call("history", json!({"grep": "app.conf"}));
    assert!(
        matches!(edits.lines()[..], [made, failed] if made.contains("[done;") && failed.contains("[bad_argument;")),
        "{edits:?}"
    );
}

#[test]
fn long_answers_keep_to_read_max_and_their_notes_lead_to_all_the_rest() {
    let world = World::new();
    let mut agent = world.agent(&["--read-max", "1200"]);
    agent.call("spawn", json!({"name": "w{1..6}", "command": "echo up; read x; exit 4", "wait_for": "up"}));
    let (mut names, mut skip) = (Vec::new(), Some(0));
    while let Some(from) = skip {
        let reply = agent.call("list_sessions", json!({"skip": from}));
        assert!(reply.whole.len() <= 1200, "{reply:?}");
        names.extend(reply.json()["sessions"].as_array().unwrap().iter().map(|session| session["name"].clone()));
        skip = reply.json()["rest_note"].as_str().map(|note| note.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
        assert!(from > 0 || skip.is_some());
    }
    assert_eq!(names, ["w1", "w2", "w3", "w4", "w5", "w6"]);
    assert_eq!(world.cli(&["ls", "--read-max", "1200"]).1.lines().count(), 7);
    agent.call("send", json!({"session": "w2", "text": "", "wait_for": "never"})).expect("ended 4");
    assert_eq!(listed(&world, &["--failed"]), ["agent: echo up; read x; exit 4 = 4"]);

    // More commands than the host remembers come at once.
    let (terminal, _) = world.shell(&["bash", "--norc"]);
    terminal.press((1..=150).map(|n| format!(": {n}\r")).collect::<String>());
    ends_with(&world, "person: : 150 = 0");
    let (mut seen, mut before) = (Vec::new(), Some(String::new()));
    while let Some(until) = before {
        let reply = agent.call("history", json!({"until": until})).expect("ok");
        assert!(reply.whole.len() <= 1200, "{reply:?}");
        seen.splice(..0, reply.lines().iter().map(|line| line.rsplit("] : ").next().unwrap().to_owned()));
        before =
            reply.all_notes().iter().find_map(|note| note.strip_prefix("earlier ones with until ").map(String::from));
    }
    assert_eq!(seen, (1..=150).map(|n| n.to_string()).collect::<Vec<_>>());
}

fn with_samples(files: &[(&str, &str)]) -> World {
    let world = World::new();
    let copies: Vec<_> = files.iter().map(|(from, to)| format!("cp -r '{ROOT}/tests/stored/'{from} {to}")).collect();
    let script =
        format!("mkdir -p .pairtty/log .pairtty/ended && cd .pairtty && {} && chmod -R go= .", copies.join(" && "));
    assert!(world.command(&["sh", "-c", &script]).status().unwrap().success());
    world
}

#[test]
fn the_first_format_of_the_history_is_still_read_and_a_later_one_is_named() {
    let (world, id) = (with_samples(&[("history-1/*", ".")]), "1a2ce4a69fe-4e85");
    let first =
        "2026-12-31T22:48:36.312Z s 1a2ce4a69fe-4e85 person root@web1:/srv [exit 1; 4ms; lines 2-11] seq 10; false\n";
    assert!(world.cli(&["history"]).1.starts_with(first));
    assert_eq!(
        listed(&world, &["--since", "2026-12-31 22:48:37", "--until", "2026-12-31T22:48:38Z"]),
        ["agent: sleep 1\necho two = 0"]
    );
    assert!(world.cli(&["history", "--markdown"]).1.contains("  -port = 80\n  +port = 8080\n"));
    assert_eq!(world.cli(&["read", id, "--times", "--grep", "^two"]).1, "14: 2026-12-31T22:48:38.398Z two\n");

    let path = format!(".pairtty/history/s-20261231-224833.{id}.commands");
    let text = std::fs::read_to_string(world.path(&path)).unwrap();
    world.write(&path, text.replacen("\x1e1\t", "\x1ex\t", 1) + "\x1e9\t17");
    let (_, text_left, notes) = world.cli(&["history"]);
    assert!(text_left.lines().count() == 4 && notes.contains("1 of its records"), "{text_left}{notes}");
    world.write(&path, text.replace(r#""format":1"#, r#""format":2"#));
    assert!(world.cli(&["history"]).2.contains("a newer pairtty"));
}

#[test]
fn sessions_of_the_first_release_are_listed_and_searched_with_what_they_have() {
    let world = with_samples(&[
        ("ended-1.json", "ended/s.json"),
        ("log-1.log", "log/s-20261225-080000.log"),
        ("audit-1.jsonl", "log/s-20261225-080000.audit.jsonl"),
        ("parts-1/s-*", "log"),
    ]);
    // The later of the two has left no record, as if its host had been killed.
    let id = "1a2ac2f75ec-28bd";
    for _ in ["before its name is used again", "and after"] {
        assert_eq!(listed(&world, &[id]), ["agent: df -h = 0"]);
        assert!(world.cli(&["history", id, "--markdown"]).1.contains("The person set the mode: `deny`"));
        assert_eq!(world.agent(&[]).call("read", json!({"session": id})).expect("ended 3").lines().len(), 30);
        assert!(world.cli(&["read", id, "--times"]).1.starts_with("(time unknown)"));
        let [found] = &entries(&world, &["--grep", "^1999$"])[..] else { panic!() };
        assert!(found["untimed"] == true && found["matches"][0]["line"] == 1999, "{found}");
        let page = ["read", found["id"].as_str().unwrap(), "--from-line", "1999", "--to-line", "1999"];
        assert_eq!(world.cli(&page).1, "1999\n");
        let all = world.cli(&["ls", "--all"]).1;
        assert!(all.contains(id) && all.contains(page[1]), "{all}");
        assert_eq!(world.cli(&["wrap", "-n", "s", "--no-log", "true"]).0, 0);
        until("its host's end", || holds(world.files("lock").is_empty(), world.files("lock")));
    }
    assert_eq!(world.cli(&["ls", "--all"]).1.lines().filter(|row| row.starts_with("s ")).count(), 3);
}

#[test]
fn keep_removes_only_what_pairtty_wrote_of_old_sessions_that_have_ended() {
    let world = with_samples(&[("history-1/*", ".")]);
    let (_terminal, mut agent) = world.shell(BASH);
    agent.output("echo live", "exit 0");
    assert_eq!(listed(&world, &[]).len(), 5);
    let others = ["history/notes.json", "times/a.times", "log/notes.log", "ended/notes.json", "undo/x/notes.txt"];
    others.iter().for_each(|file| drop(world.write(&format!(".pairtty/{file}"), "{}")));
    let age = ["find", ".pairtty", "-type", "f", "-exec", "touch", "-d", "100 days ago", "{}", "+"];
    assert!(world.command(&age).status().unwrap().success());
    let is_kept = || world.stored().contains("seq 10; false");
    let start = |config: &str| {
        world.configure(config);
        world.command(&[PAIRTTY, "wrap", "-n", "t", "true"]).env("PAIRTTY_KEEP", "1s").output().unwrap()
    };
    for bad in ["keep = 90", "keep = '6m'", "keep = '0d'"] {
        assert!(String::from_utf8_lossy(&start(bad).stderr).contains("like \"90d\""), "{bad}");
    }
    assert!(start("").status.success() && start("keep = '200d'").status.success() && is_kept());
    until("the pruning", || holds(start("keep = '90d'").status.success() && !is_kept(), world.files("history")));
    assert!(others.iter().all(|file| world.path(".pairtty").join(file).exists()));
    assert_eq!(listed(&world, &["s"]), ["agent: echo live = 0"]);
    assert_eq!(entries(&world, &["--grep", "^live$"])[0]["matches"][0]["text"], "live");
}

#[test]
fn another_machines_history_comes_with_ids_that_read_its_old_sessions() {
    let lab = Lab::new(1);
    let mut agent = lab.agent_with_shells();
    agent.call("run", json!({"session": "m1/s", "command": "echo on $MACHINE; false"})).expect("exit 1");
    agent.call("close", json!({"session": "m1/s"})).expect("ok");
    let mut agent = lab.agent_with_shells();
    let found = agent.call("history", json!({"session": "*/s*", "grep": "on m1"})).expect("ok");
    let words: Vec<&str> = found.text().split(' ').collect();
    assert!(words[1] == "m1/s" && found.text().contains("[exit 1;") && found.text().ends_with(": on m1"), "{found:?}");
    assert!(
        agent.call("read", json!({"session": words[2], "grep": "^on"})).expect("ended 129").text().ends_with(": on m1")
    );
    assert_eq!(agent.call("status", json!({"session": words[2]})).json()["name"], "m1/s");
    lab.desk.agent(&["--only", "m1/web*"]).call("read", json!({"session": words[2]})).error("no_session");
    assert_eq!(listed(&lab.desk, &["--failed"]), ["agent: echo on $MACHINE; false = 1"]);
    assert!(lab.desk.cli(&["ls", "--all"]).1.contains(words[2]));
}

#[test]
fn a_search_for_failures_says_that_it_cannot_judge_a_command_without_a_code() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["python3", "-q"]);
    agent.run("1 / 0").expect("prompt");
    agent.call("history", json!({"failed": true})).notes("no entries").notes("commands with no code");
    assert!(!agent.call("history", json!({})).has_note("commands with no code"));
}
