//! A host that has stopped never traps the person.

use rustix::process::Signal;

use crate::harness::{BASH, World, signal, stopped};

const WORD: &str = "the host of s is stopped or stuck; wait, or leave with ctrl-] d";

#[test]
fn the_person_is_told_can_leave_and_finds_the_session_again() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    let (mut attached, host) = (world.attach(&[]), agent.host());
    agent.run("kept=yes").expect("exit 0");
    signal(host, Signal::STOP);
    stopped(host);
    terminal.press(" ");
    terminal.shows(WORD);
    terminal.press("\x1dd");
    // This one leaves without having waited for the word.
    attached.press("\x1dd");
    for terminal in [&mut terminal, &mut attached] {
        assert_eq!(terminal.exit_code(), Some(0));
        assert!(terminal.is_restored() && terminal.text().contains("pairtty attach s"), "{}", terminal.text());
    }
    signal(host, Signal::CONT);
    world.attach(&[]).press("echo $kept >answer\r");
    world.file_has("answer", "yes\n");
}

#[test]
fn a_paste_that_the_host_does_not_take_leaves_the_way_out_open() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    let host = agent.host();
    signal(host, Signal::STOP);
    stopped(host);
    terminal.press("x".repeat(2 << 20) + "\x1dd");
    assert_eq!(terminal.exit_code(), Some(0));
    signal(host, Signal::KILL);
}

#[test]
fn keys_that_were_pressed_meanwhile_arrive_when_the_host_goes_on() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    let host = agent.host();
    signal(host, Signal::STOP);
    stopped(host);
    terminal.press("echo late >answer\r");
    terminal.shows(WORD);
    signal(host, Signal::CONT);
    world.file_has("answer", "late\n");
    agent.run("true").expect("exit 0");
}
