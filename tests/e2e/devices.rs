//! `run` at a network device's prompt: FRR, and a mock of the other families.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, SSH, Sshd, Terminal, World, holds, until};

fn router(name: &str, family: &str) -> String {
    format!("{ROOT}/target/python/bin/python {ROOT}/tests/e2e/router.py {name} {family}")
}

/// The person's session is an ssh that leads straight to `program`, so that only text can tell what that is.
fn logged_in(world: &World, program: &str, prompt: &str) -> (Terminal, Agent, impl Sized + use<>) {
    world.write("login", format!("exec {program}"));
    let link = Sshd::behind_relay(world, "sh login", Duration::from_millis(5));
    let (terminal, mut agent) = (world.wrap(SSH), world.agent(&[]));
    agent.read_until(&format!("^{}", regex::escape(prompt.trim_end())));
    (terminal, agent, link)
}

fn allowing() -> World {
    let world = World::new();
    world.configure("mode = 'allow'");
    world
}

#[test]
fn a_device_locally_beyond_ssh_and_as_the_sessions_own_program() {
    for shell in [Some(BASH), Some(SSH), None] {
        let world = allowing();
        let _sshd = Sshd::start(&world);
        let (_terminal, mut agent) = match shell {
            Some(shell) => world.shell(shell),
            None => (world.wrap(&["sh", "-c", &format!("exec {}", router("sw1", "ios"))]), world.agent(&[])),
        };
        match shell {
            Some(_) => agent.enter(&router("sw1", "ios")),
            None => drop(agent.read_until("^sw1>")),
        }
        agent.run("enable").expect("prompt").notes("sw1#");
        let lines: Vec<String> = (1..=60).map(|number| format!("line {number}")).collect();
        assert_eq!(agent.run("show").expect("prompt").lines(), lines);
        assert_eq!(agent.run("configure\ninterface Gi1\nshutdown").expect("prompt").notes("(config-if)#").text(), "");
        let stopped = agent.run("end\nmistake\nconfigure\nend").expect("prompt").notes("lines 3-4 of the command");
        assert!(stopped.text().ends_with("% Invalid input detected"), "{stopped:?}");
        agent.run("reload\nshow").needs("question").notes("line 2 of the command");
        agent.press("enter");
        agent.go_on().expect("prompt");
        world.file_has("received", "enable\nshow\nconfigure\ninterface Gi1\nshutdown\nend\nmistake\nreload\n");
    }
}

#[test]
fn each_family_is_found_unaided_pages_stops_at_its_error_and_shows_help_without_entering() {
    for (family, prompt, profile) in [
        ("nxos", "r1# ", "nxos"),
        ("asa", "r1> ", "asa"),
        ("junos", "me@r1> ", "junos or panos"),
        ("huawei", "<r1>", "huawei"),
        ("fortigate", "r1 # ", "fortigate"),
        ("routeros", "[me@r1] > ", "routeros"),
        ("panos", "me@r1(active)> ", "panos"),
    ] {
        let world = allowing();
        let (_terminal, mut agent, _link) = logged_in(&world, &router("r1", family), prompt);
        assert_eq!(agent.run("show").expect("prompt").lines().len(), 60, "{family}");
        assert_eq!(agent.status()["profile"], profile);
        let stopped = agent.run("enable\nconfigure\n\ninterface\nmistake\ncommit").expect("prompt");
        let stopped = stopped.notes("stopped at the error of line 5").notes("line 6 of the command, \"commit\"");
        assert_eq!(stopped.has_note("configuration mode"), family != "routeros", "{stopped:?}");
        let help = agent.run("no router bgp ?\nshow ?\ncommit").expect("prompt").notes("line 2 was not entered");
        assert_eq!(help.notes("line 3 of the command").text().matches("choice").count(), 31);
        agent.run("end").expect("prompt");
        world.file_has("received", "show\nenable\nconfigure\ninterface\nmistake\nend\n");
    }
}

#[test]
fn a_line_is_entered_only_as_it_was_asked() {
    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("r1", "ios"), "r1>");
    assert!(agent.run("no ip route 10.~1.0.0").error("not_ready").contains("has been erased"));
    let wide = format!("description {}why? because", "wide ".repeat(20));
    agent.run(&format!("{wide}\nno a~b\ncommit")).expect("prompt").notes("stopped at line 2").notes("lines 2-3");
    for (tool, arguments) in [("send", json!({"text": "no router bgp ?"})), ("send_key", json!({"key": "n o ? enter"}))]
    {
        assert!(agent.call(tool, arguments).error("bad_argument").contains("help key"));
    }
    agent.call("send", json!({"text": "no ?", "enter": false, "wait_for": "choice"})).expect("matched");
    until("the line", || holds(agent.sessions()[0]["last_line"] == "r1>no", ()));
    agent.call("send_key", json!({"key": "enter"})).error("bad_argument");
    agent.press("ctrl-u enter");
    agent.run("commit").expect("prompt");
    world.file_has("received", format!("{wide}\n\ncommit\n"));
}

#[test]
fn junos_may_complete_a_word_but_not_refuse_one() {
    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("mx1", "junos"), "me@mx1> ");
    agent.run("desc a").expect("prompt");
    assert!(agent.run("wrong word").error("not_ready").contains("syntax error."));
    assert!(agent.run("description a?b").error("bad_argument").contains("double quotes"));
    agent.run("commit").expect("prompt");
    world.file_has("received", "description a\ncommit\n");
}

#[test]
fn a_script_goes_on_through_a_new_name_and_a_text_and_stops_at_an_error_that_has_scrolled_off() {
    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("r1", "ios"), "r1>");
    let script = "configure\nhostname core\nbanner ^\nwho are you?\n\n^\nend\nlong\ncommit";
    let reply = agent.run(script).expect("prompt").notes("core#").notes("error of line 8");
    assert!(reply.text().ends_with("more\nhalf a row and its end"), "{reply:?}");
    world.file_has("received", script.trim_end_matches("commit"));
}

#[test]
fn a_place_that_is_no_shell_gets_no_probe_in_any_mode() {
    let world = allowing();
    let (terminal, mut agent, _link) = logged_in(&world, &router("fw1", "operator"), "fw1 $ ");
    assert!(agent.run("").error("bad_argument").contains("no run"));
    assert!(agent.run("enable").error("not_ready").contains("as: prompt"));
    agent.call("run", json!({"command": "enable", "prompt": "^other>"})).error("not_ready");
    agent.call("run", json!({"command": "configure", "as": "prompt"})).expect("prompt").notes("(policy)");
    agent.run("no policy ?").expect("prompt").notes("not entered");
    terminal.press("interface\r");
    agent.read_until(r"\(1\) \$");
    agent.run("commit").error("changed");
    agent.run("commit").expect("prompt");
    agent.run("mistake\ncommit").expect("prompt").notes("error of line 1");
    world.file_has("received", "configure\ninterface\ncommit\nmistake\n");

    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("r1", "ios"), "r1>");
    agent.run("configure").expect("prompt");
    agent.call("run", json!({"command": "end", "as": "shell"})).error("bad_argument");
    agent.run("end").expect("prompt");
    world.file_has("received", "configure\nend\n");
}

#[test]
fn a_run_whose_prompt_cannot_be_found_is_given_up_by_a_pattern_or_by_ctrl_c() {
    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("box", "unknown"), "box");
    let lose = |agent: &mut Agent, command: &str, prompt: &str| {
        agent.call("run", json!({"command": command, "as": "prompt", "wait_for": prompt})).expect("matched");
        assert!(agent.run("commit").error("busy").contains("give it up"));
    };
    lose(&mut agent, "enable", "ready");
    agent.call("run", json!({"command": "commit", "prompt": "ready $"})).expect("prompt");
    lose(&mut agent, "configure", "editing");
    agent.call("send_key", json!({"key": "ctrl-c", "wait_for": "editing"})).expect("matched");
    agent.call("run", json!({"command": "commit", "as": "prompt"})).expect("prompt");
    world.file_has("received", "enable\ncommit\nconfigure\n\ncommit\n");
}

#[test]
fn a_persons_own_profile_counts_as_soon_as_it_is_saved() {
    let world = allowing();
    let (_terminal, mut agent, _link) = logged_in(&world, &router("box", "unknown"), "box");
    agent.run("enable").error("not_ready");
    world.configure(
        "[profile.acme]\nprompt = ['box', ' box ready', 'box: editing.*']\nconfiguration = '.*editing.*'\n\
         error = '^REFUSED'\npager = '\\[next page\\]$'\nhelp = true",
    );
    let reply = agent.run("enable\nshow\nconfigure\nmistake\ncommit").expect("prompt");
    reply.notes("error of line 4").notes("configuration mode");
    assert_eq!(agent.status()["profile"], "acme");
    world.file_has("received", "enable\nshow\nconfigure\nmistake\n");
}

#[test]
fn frr_shows_help_and_keeps_its_configuration() {
    for is_far in [false, true] {
        let world = allowing();
        let here = world.path("").display().to_string();
        ["bgpd.conf", "vtysh.conf"].iter().for_each(|name| drop(world.write(name, "")));
        let files = ["--vty_socket", &here, "-i", &format!("{here}/pid"), "-f", &format!("{here}/bgpd.conf")];
        // It needs neither zebra nor root, and listens on no port.
        let mut bgpd = world.command(&[&["/usr/lib/frr/bgpd", "-Z", "-S", "-p", "0", "-P", "0"][..], &files].concat());
        let mut bgpd = bgpd.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let vtysh = ["vtysh", "--vty_socket", &here, "--config_dir", &here];
        let ask = |command| world.command(&[&vtysh[..], &["-c", command]].concat()).output().unwrap();
        until("bgpd", || holds(ask("show daemons").status.success(), ask("show daemons")));

        let (_terminal, mut agent, _link) = if is_far {
            let (terminal, mut agent, link) = logged_in(&world, &vtysh.join(" "), "Hello");
            agent.sees("prompt");
            (terminal, agent, Some(link))
        } else {
            let (terminal, mut agent) = world.shell(BASH);
            agent.enter(&vtysh.join(" "));
            (terminal, agent, None)
        };
        let script =
            "configure\nbgp community-list expanded x permit a?b\nrouter bgp 65001\nexit\nrouter\nno router bgp";
        agent.run(script).expect("prompt").notes("error of line 5").notes("configuration mode");
        assert_eq!(agent.status()["profile"], "frr");
        assert!(agent.run("no router bgp ?").expect("prompt").notes("not entered").text().contains("AS number"));
        agent.call("send", json!({"text": "no router bgp ?"})).error("bad_argument");
        assert_eq!(agent.run("end").expect("prompt").text(), "");
        let configuration = String::from_utf8(ask("show running-config").stdout).unwrap();
        assert!(configuration.contains("router bgp 65001") && configuration.contains("permit a?b"), "{configuration}");
        bgpd.kill().and_then(|()| bgpd.wait()).unwrap();
    }
}
