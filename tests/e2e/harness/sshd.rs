//! An OpenSSH server with keys, a port and settings of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::{Relay, World};

pub struct Sshd(Child);

/// Makes `host_key` and `user_key`, and gives the first one's public half.
pub(super) fn keys(world: &World) -> String {
    for key in ["host_key", "user_key"] {
        assert!(world.command(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]).status().unwrap().success());
    }
    std::fs::read_to_string(world.path("host_key.pub")).unwrap()
}

/// Starts one at `address`, by way of the words `through`, with the keys in the folder `keys` and `more` settings.
pub(super) fn serve(world: &World, through: &[String], address: &str, keys: &str, more: &str) -> (Sshd, u16) {
    // Run as root, sshd insists on this folder, which its service would have made.
    let _ = std::fs::create_dir("/run/sshd");
    let mut said = Vec::new();
    // Another process may take the port between our look and sshd's.
    for _ in 0..5 {
        let port = super::free_port();
        let server = format!(
            "ListenAddress {address}:{port}\nHostKey {keys}/host_key\nAuthorizedKeysFile {keys}/user_key.pub\n\
             PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPrintMotd no\nPrintLastLog no\n{more}"
        );
        let config = world.write("sshd_config", server).display().to_string();
        let words: Vec<&str> =
            through.iter().map(String::as_str).chain(["/usr/sbin/sshd", "-D", "-e", "-f", &config]).collect();
        let mut sshd = Sshd(world.command(&words).stderr(Stdio::piped()).spawn().expect("sshd, from openssh-server"));
        let mut lines = BufReader::new(sshd.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        if lines.by_ref().inspect(|line| said.push(line.clone())).any(|line| line.starts_with("Server listening")) {
            std::thread::spawn(move || lines.count());
            return (sshd, port);
        }
    }
    panic!("sshd didn't start: {said:#?}");
}

impl Sshd {
    /// After this, `ssh -F ssh_config web1` logs in on loopback to a bash whose prompt is `far$ `.
    pub fn start(world: &World) -> Self {
        Self::with_login(world, "PS1='far$ ' exec bash --norc", |port| (port, ())).0
    }

    /// The same, but it runs the client's command, or else a login shell whose prompt is like `ops@web1:/etc$ `.
    pub fn unforced(world: &World) -> Self {
        world.write(".profile", "PS1='ops@${AS_HOST:-web1}:\\w$ '\n");
        Self::with_login(world, "", |port| (port, ())).0
    }

    /// The same for a login to `shell`, over a link with `delay` in each direction.
    pub fn behind_relay(world: &World, shell: &str, delay: Duration) -> (Self, Relay) {
        Self::with_login(world, &format!("exec {shell}"), |port| {
            let relay = Relay::start(port, delay);
            (relay.port, relay)
        })
    }

    /// `route` is given the server's port, and gives the one for the client.
    fn with_login<T>(world: &World, command: &str, route: impl FnOnce(u16) -> (u16, T)) -> (Self, T) {
        let here = world.path("").display().to_string();
        let here = here.trim_end_matches('/');
        world.write("known_hosts", format!("web1 {}", keys(world)));
        let forced = if command.is_empty() { String::new() } else { format!("ForceCommand cd {here} && {command}") };
        let login = format!("SetEnv HOME={here} LANG=C.UTF-8\nAcceptEnv AS_HOST\n{forced}\n");
        let (sshd, port) = serve(world, &[], "127.0.0.1", here, &login);
        let (port, route) = route(port);
        // Since 9.5, ssh sends packets of its own between keys, which a relay would count as round trips.
        let client = format!(
            "IgnoreUnknown ObscureKeystrokeTiming\nObscureKeystrokeTiming no\n\
             Host web*\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias web1\nUserKnownHostsFile {here}/known_hosts\n\
             IdentityFile {here}/user_key\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        );
        world.write("ssh_config", client);
        (sshd, route)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
