//! Machines with an sshd and a home folder each. They are in network namespaces of their own where this process may
//! make those, and otherwise at loopback ports. The last of several is behind the one before it, as a jump host.

use std::process::{Child, Stdio};

use rustix::process::Signal;

use super::sshd::{keys, serve};
use super::{Agent, PAIRTTY, Sshd, World, free_port, holds, signal, until};

pub struct Machine {
    _sshd: Sshd,
    pub world: World,
    /// A process that holds its namespace.
    network: Option<Child>,
}

/// The machines `m1`, `m2` and so on, and the desk that they are reached from.
pub struct Lab {
    pub machines: Vec<Machine>,
    pub desk: World,
    network: Option<Child>,
}

fn new_network(world: &World) -> Option<Child> {
    let works =
        world.command(&["unshare", "-n", "ip", "link", "add", "a", "type", "veth"]).stderr(Stdio::null()).status();
    let mut holder = world.command(&["unshare", "-n", "cat"]);
    let holder = works.is_ok_and(|status| status.success()).then(|| holder.stdin(Stdio::piped()).spawn().unwrap())?;
    let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
    until("the namespace", || holds(namespace(&holder.id().to_string()) != namespace("self"), ()));
    Some(holder)
}

/// The words that run a command in `network`.
fn within(network: &Option<Child>) -> Vec<String> {
    network.iter().flat_map(|holder| ["nsenter".into(), format!("--net=/proc/{}/ns/net", holder.id())]).collect()
}

fn ip(world: &World, network: &Option<Child>, line: &str) {
    let within = within(network);
    let words: Vec<&str> = within.iter().map(String::as_str).chain(["ip"]).chain(line.split(' ')).collect();
    assert!(world.command(&words).status().unwrap().success(), "{line}");
}

impl Lab {
    pub fn new(count: usize) -> Self {
        let desk = World::new();
        let (network, here) = (new_network(&desk), desk.path("").display().to_string());
        let (mut lab, mut config) = (Self { machines: Vec::new(), desk, network }, String::new());
        lab.desk.write("known_hosts", format!("lab {}", keys(&lab.desk)));
        for number in 1..=count {
            let (world, is_behind) = (World::new(), number == count && count > 2);
            let network = lab.network.as_ref().and_then(|_| new_network(&world));
            let near = if is_behind { &lab.machines[number - 2].network } else { &lab.network };
            if let Some(holder) = &network {
                ip(&world, near, &format!("link add to{number} type veth peer name eth0 netns {}", holder.id()));
                for (side, name, end) in [(near, format!("to{number}"), 1), (&network, "eth0".into(), 2)] {
                    ip(&world, side, &format!("address add 10.0.{number}.{end}/24 dev {name}"));
                    ip(&world, side, &format!("link set {name} up"));
                }
            }
            let address = if network.is_some() { format!("10.0.{number}.2") } else { "127.0.0.1".into() };
            let home = world.path("").display().to_string().trim_end_matches('/').to_owned();
            world.write(".bash_profile", "PS1='$ '\n");
            std::fs::create_dir(world.path("bin"))
                .and_then(|()| std::os::unix::fs::symlink(PAIRTTY, world.path("bin/pairtty")))
                .unwrap();
            let login = format!(
                "SetEnv HOME={home} LANG=C.UTF-8 SHELL=/bin/bash MACHINE=m{number} PATH={home}/bin:/usr/bin:/bin\n\
                 ForceCommand cd && echo >>logins && printf Welcome && eval \"exec env -u SSH_ORIGINAL_COMMAND $SSH_ORIGINAL_COMMAND\"\n"
            );
            let (sshd, port) = serve(&world, &within(&network), &address, &here, &login);
            let jump = if is_behind { format!("ProxyJump m{}\n", number - 1) } else { String::new() };
            config += &format!("Host m{number}\nHostName {address}\nPort {port}\n{jump}");
            lab.machines.push(Machine { _sshd: sshd, world, network });
        }
        let nowhere = if lab.network.is_some() { "10.0.1.2" } else { "127.0.0.1" };
        config += &format!(
            "Host off\nHostName {nowhere}\nPort {}\nHost *\nHostKeyAlias lab\nUserKnownHostsFile {here}known_hosts\n\
             IdentityFile {here}user_key\nIdentitiesOnly yes\n",
            free_port()
        );
        let ssh =
            format!("{} ssh -F {}", within(&lab.network).join(" "), lab.desk.write("ssh_config", config).display());
        let hosts: Vec<String> = (1..=count).map(|number| format!("m{number}")).collect();
        lab.desk.configure(&format!("remote = {hosts:?}\nssh-command = '{ssh}'\n"));
        lab
    }

    /// An agent that has spawned a shell `s` on each machine.
    pub fn agent_with_shells(&self) -> Agent {
        let (mut agent, names) = (self.desk.agent(&[]), format!("m{{1..{}}}/s", self.machines.len()));
        agent.call("spawn", serde_json::json!({"name": names, "wait_for": r"\$ $"})).expect("ok");
        agent
    }
}

impl Machine {
    pub fn logins(&self) -> usize {
        std::fs::read(self.world.path("logins")).map_or(0, |lines| lines.len())
    }

    fn relay(&self) -> u32 {
        let is_relay = |pid: &u32| {
            std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|words| words.starts_with(b"pairtty\0relay"))
        };
        until("one relay", || match self.world.processes().into_iter().filter(is_relay).collect::<Vec<_>>()[..] {
            [relay] => Ok(relay),
            ref relays => Err(format!("{relays:?}")),
        })
    }

    /// Kills the sshd that has the connection, and waits for its relay to go, whose parent is then no process of ours.
    pub fn cut(&self) {
        let relay = self.relay();
        signal(super::parent(relay), Signal::KILL);
        until("the relay's end", || holds(!self.world.processes().contains(&relay), relay));
    }

    /// Has it stop answering, without closing anything.
    pub fn fall_silent(&self) {
        match self.network {
            Some(_) => ip(&self.world, &self.network, "link set eth0 down"),
            None => signal(self.relay(), Signal::STOP),
        }
    }

    pub fn come_back(&self) {
        self.network.iter().for_each(|_| ip(&self.world, &self.network, "link set eth0 up"));
    }
}
