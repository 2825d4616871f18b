//! An OpenSSH server on loopback, with keys, a port and settings of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::World;

pub struct Sshd(Child);

impl Sshd {
    /// After this, `ssh -F ssh_config web1` logs in to a bash whose prompt is `far$ `.
    pub fn start(world: &World) -> Self {
        for key in ["host_key", "user_key"] {
            assert!(
                world.command(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]).status().unwrap().success()
            );
        }
        // Run as root, sshd insists on this folder, which its service would have made.
        let _ = std::fs::create_dir("/run/sshd");
        let here = world.path("").display().to_string();
        let here = here.trim_end_matches('/');
        let host_key = std::fs::read_to_string(world.path("host_key.pub")).unwrap();
        world.write("known_hosts", format!("web1 {host_key}"));
        let mut said = Vec::new();
        // Another process may take the port between our look and sshd's.
        for _ in 0..5 {
            let port = super::free_port();
            let server = format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {here}/host_key\nAuthorizedKeysFile {here}/user_key.pub\n\
                 PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPrintMotd no\nPrintLastLog no\n\
                 SetEnv HOME={here} LANG=C.UTF-8\nForceCommand cd {here} && PS1='far$ ' exec bash --norc\n"
            );
            let client = format!(
                "Host web1\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias web1\nUserKnownHostsFile {here}/known_hosts\n\
                 IdentityFile {here}/user_key\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
            );
            world.write("ssh_config", client);
            let config = world.write("sshd_config", server).display().to_string();
            let mut command = world.command(&["/usr/sbin/sshd", "-D", "-e", "-f", &config]);
            let mut sshd = Self(command.stderr(Stdio::piped()).spawn().expect("sshd, from openssh-server"));
            let mut lines = BufReader::new(sshd.0.stderr.take().unwrap()).lines().map_while(Result::ok);
            if lines.by_ref().inspect(|line| said.push(line.clone())).any(|line| line.starts_with("Server listening")) {
                std::thread::spawn(move || lines.count());
                return sshd;
            }
        }
        panic!("sshd didn't start: {said:#?}");
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
