//! What can be seen of a session's local processes.

use serde::{Deserialize, Serialize};

/// Programs that pass keys on to a terminal that we can't see: on another machine or in a container, and on this one.
const CONNECTIONS: &str = "ssh sshpass dbclient mosh-client telnet tsh docker podman kubectl oc lxc incus adb socat virsh ipmitool \
     session-manager-plugin";
const LOCAL_RELAYS: &str = "sudo su script tmux screen zellij pairtty picocom minicom tio cu";

/// Whether a program of this name passes keys on.
pub fn is_relay(name: &str) -> bool {
    is_connection(name) || LOCAL_RELAYS.split(' ').any(|relay| relay == name)
}

/// Whether it passes them on to another machine.
pub fn is_connection(name: &str) -> bool {
    CONNECTIONS.split(' ').any(|relay| relay == name)
}

/// What a signal was sent to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signalled {
    /// Its name, without `SIG`.
    pub signal: String,
    pub processes: Vec<Process>,
    /// What it has done to a serial line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
}

/// One process of a session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub ppid: u32,
    pub command: String,
    pub foreground: bool,
    /// Its program, as it was called and as its file is called.
    #[serde(skip)]
    pub names: Vec<String>,
}

/// What the foreground job is doing about its terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Waiting {
    /// It does nothing but wait in a read of the terminal.
    Reading,
    /// It may be waiting for the terminal, among other things, or can't be looked into.
    #[default]
    Perhaps,
    /// It computes, sleeps or waits for something else.
    Busy,
}

/// The job that has the keyboard.
#[derive(Clone, Debug, Default)]
pub struct Foreground {
    /// Its programs, as each was called and as its file is called, since `sh` may be busybox.
    pub names: Vec<String>,
    /// The command line of its only process, or else of its leader if that may be waiting for input and not for the
    /// others. A shell starts its helpers in its own job, as fish does the python3 that builds its completions.
    pub words: Vec<String>,
    pub waiting: Waiting,
}

impl Foreground {
    /// The first of its programs that is among `names`, which are separated by spaces.
    pub fn any_of(&self, names: &str) -> Option<&str> {
        self.names.iter().map(String::as_str).find(|name| names.split(' ').any(|known| known == *name))
    }

    pub fn relay(&self) -> Option<&str> {
        self.names.iter().map(String::as_str).find(|name| is_relay(name))
    }

    pub fn is_connection(&self) -> bool {
        self.names.iter().any(|name| is_connection(name))
    }
}
