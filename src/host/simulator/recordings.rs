//! One session with each real shell, as `tests/recordings` has it. The scripted shell must print the same marks for the same
//! keys, and the core must give the same results when the real output is played back, however that is split and delayed.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fastrand::Rng;
use futures_util::future::join;
use regex::Regex;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_local;
use tokio::time::{Duration, sleep};

use super::agent::Agent;
use super::link::SHELL_PID;
use super::rig::{Rig, TOKEN};
use super::shell::Shell;
use super::tty::{Tty, TtyMode};
use super::world::{Delays, World};
use crate::link::{self, Link};
use crate::model::{Code, Name, Outcome, Size};
use crate::shell::{Kind, Mark, Signal};
use crate::sys::pty::Setup;
use crate::wire::start::Program;

const AGAIN: &str = "if the hook has changed, run `cargo test --lib record_the_real_shells -- --ignored`";

const SHELLS: [(Kind, &[&str]); 3] = [
    (Kind::Bash, &["bash", "--norc"]),
    (Kind::Zsh, &["zsh", "-f"]),
    (Kind::Fish, &["fish", "--no-config", "-C", "function fish_prompt; echo -n 'user@far:~$ '; end"]),
];

/// The real `job`.
const JOB: &str = "#!/bin/sh\nfor n in $(seq $3); do echo output $n of $1; done; sleep ${4}e-3; exit $2\n";

/// One read or write, so many milliseconds after the one before.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Keys(u64, String),
    Output(u64, String),
}

fn path(shell: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/recordings/{shell}.jsonl"))
}

fn steps(shell: &str) -> Vec<Step> {
    std::fs::read_to_string(path(shell)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn pause(ms: u64) {
    sleep(Duration::from_millis(ms)).await;
}

/// What the person and an agent do, and what the agent must be told. The shell is as if beyond ssh.
async fn play(world: &Rc<World>) {
    world.link.tty.set_mode(TtyMode::Raw);
    world.link.jobs.lock().push((SHELL_PID, "ssh"));
    let rig = Rig::start(world, false);
    let mut agent = Agent::new(&rig, 'a');
    let mut run = async |command: &str, code: i32| {
        let result = agent.run(command, 10_000).await;
        let result = result.unwrap_or_else(|error| panic!("{}\n{error}; {AGAIN}", world.story())).unwrap();
        assert_eq!(result.outcome, Some(Outcome::Exit(code)), "{command}");
        result.excerpt.text
    };
    let press = async |keys: &str| {
        pause(500).await;
        rig.press(keys);
        pause(500).await;
    };
    pause(1500).await;
    assert_eq!(run("job a1 3 2 0", 3).await, "output 1 of a1\noutput 2 of a1\n");
    press("job p1 50 1 0\r").await;
    assert_eq!(run("job a2 0 1 0", 0).await, "output 1 of a2\n");
    for keys in ["\r", "ls", "\x03", "\x03"] {
        press(keys).await;
    }
    assert!(join(run("job a3 0 1 5000", 130), press("\x03")).await.0.starts_with("output 1 of a3"));
    assert!(join(run("job a4 7 1 900", 7), press("job p2 51 1 0\r")).await.0.starts_with("output 1 of a4"));
    pause(500).await;
    assert_eq!(run("job a5 1 0 0", 1).await, "");
    press("ls").await;
    assert_eq!(agent.run("job a6 0 0 0", 300).await.unwrap_err().code, Code::PersonTyping);
}

/// Each mark, without what differs between machines.
fn marks(output: &str) -> Vec<Signal> {
    let strings = output.split("\x1b]").filter_map(|rest| Some(rest.split_once('\x07')?.0));
    let mut marks: Vec<Signal> =
        strings.filter_map(|string| Some(Mark::parse(string.as_bytes(), TOKEN)?.signal)).collect();
    for mark in &mut marks {
        match mark {
            Signal::Hello(_, login) => login.pid = 0,
            Signal::Done(done) => done.options.clear(),
            _ => {}
        }
    }
    marks
}

#[test]
fn the_scripted_shell_prints_the_marks_of_the_real_one() {
    for (kind, words) in SHELLS {
        let (tty, mut real) = (Rc::new(Tty::default()), String::new());
        let scripted = RefCell::new(Vec::new());
        let world = World::run_with(Rng::with_seed(0), Delays::default(), false, true, async |world| {
            spawn_local(Shell::far(world, kind, &tty).run());
            for step in steps(words[0]) {
                let (Step::Keys(ms, _) | Step::Output(ms, _)) = step;
                pause(ms.max(1)).await;
                scripted.borrow_mut().extend(tty.take_output(usize::MAX));
                match step {
                    Step::Keys(_, keys) => tty.receive(keys.as_bytes()),
                    Step::Output(_, output) => real += &output,
                }
            }
        });
        assert_eq!(world.fault(), None, "{AGAIN}");
        let (scripted, real) = (marks(&String::from_utf8_lossy(&scripted.take())), marks(&real));
        assert!(real.len() > 30);
        assert_eq!(scripted, real, "{kind:?}");
    }
}

#[test]
fn the_core_reads_each_real_shell_rightly_however_its_output_comes() {
    for ((_, words), seed) in SHELLS.iter().flat_map(|shell| (0..20).map(move |seed| (shell, seed))) {
        let delays = Delays { pump: seed % 10, ..Delays::default() };
        let world = World::run_with(Rng::with_seed(seed), delays, true, true, async |world| {
            let replay = async {
                for step in steps(words[0]) {
                    match step {
                        Step::Output(ms, output) => {
                            pause(ms).await;
                            world.link.tty.print(output);
                        }
                        Step::Keys(_, keys) => {
                            for key in keys.bytes() {
                                assert!(
                                    world.link.tty.read().await.is_ok_and(|read| read == key),
                                    "{}\n{AGAIN}",
                                    world.story()
                                );
                            }
                        }
                    }
                }
            };
            join(play(world), replay).await;
        });
        assert_eq!(world.fault(), None);
    }
}

fn start_real(words: &[&str], home: &Path) -> impl Link + use<> {
    std::fs::write(home.join("job.sh"), JOB).unwrap();
    std::process::Command::new("install").args(["job.sh", "job"]).current_dir(home).status().unwrap();
    let path = format!("{}:/usr/bin:/bin", home.display());
    let set = [
        ("HOME", home.to_str().unwrap()),
        ("PATH", &path),
        ("PS1", "user@far:~$ "),
        ("TERM", "xterm"),
        ("LANG", "C.UTF-8"),
    ];
    let words = ["env".into(), "-i".into()]
        .into_iter()
        .chain(set.map(|(name, value)| format!("{name}={value}")))
        .chain(words.iter().map(|&word| word.into()));
    let program = Program { folder: Some("/".into()), ..Program::of(words.map(OsString::from).collect()) };
    let setup = Setup { size: Size::FALLBACK, settings: None, leads: false, afresh: true, held: false };
    link::spawn(&Name::for_command(&["recorded".into()]), &program, setup).unwrap()
}

#[test]
#[ignore = "it rewrites tests/recordings"]
fn record_the_real_shells() {
    let login = Regex::new(r"(;H;\w+);\d+;[^;\x07]*;[^;\x07]*\x07").unwrap();
    for (_, words) in SHELLS {
        let home = tempfile::tempdir().unwrap();
        let (real, mut lines) = (start_real(words, home.path()), String::new());
        World::run_with(Rng::with_seed(0), Delays::default(), false, false, async |world| {
            let record = async {
                let (mut last, mut unwritten, mut buffer) = (0, Vec::new(), vec![0; 64 << 10]);
                let mut add = |step: fn(u64, String) -> Step, bytes: &[u8]| {
                    if !bytes.is_empty() {
                        let text = login.replace(&String::from_utf8_lossy(bytes), "$1;1;user;far\x07").into_owned();
                        let ms = world.elapsed_ms() - std::mem::replace(&mut last, world.elapsed_ms());
                        lines += &(serde_json::to_string(&step(ms, text)).unwrap() + "\n");
                    }
                };
                loop {
                    let keys = world.link.tty.take_input();
                    add(Step::Keys, &keys);
                    unwritten.extend(keys);
                    unwritten.drain(..real.try_write(&unwritten).unwrap());
                    let count = real.read(&mut buffer, Some(Duration::ZERO)).unwrap();
                    add(Step::Output, &buffer[..count]);
                    world.link.tty.print(&buffer[..count]);
                    pause(1).await;
                }
            };
            tokio::select! {
                () = play(world) => {}
                () = record => {}
            }
        });
        real.hang_up();
        std::fs::write(path(words[0]), lines).unwrap();
    }
}
