//! A scripted shell's answers to the lines that ask which shell it is, and that hook it.

use super::rig::TOKEN;
use super::shell::Shell;
use super::tty::Interrupted;
use crate::shell::{Kind, Nonce, hook, markers};

impl Shell {
    /// None if `line` is no such line.
    pub async fn take_probe(&mut self, line: &str) -> Option<Result<(), Interrupted>> {
        let nonces = || (0..100).map(|serial| Nonce { token: TOKEN, serial });
        let lines = |nonce| hook::lines(self.kind, nonce, self.status as u8, true);
        if !line.starts_with(' ') {
            return None;
        } else if let Some(nonce) = self.probed.filter(|&nonce| lines(nonce)[0] == line) {
            let lines = lines(nonce);
            let read = self.read_hook(nonce, &lines[1..]).await;
            self.print_mark("E");
            return Some(read);
        } else if let Some(nonce) = nonces().find(|&nonce| markers::probe(nonce) == line) {
            let letter = if self.kind == Kind::Fish { "A" } else { "x41" };
            self.print_mark("C");
            self.tty().print(format!("{nonce}{letter}\r\nuser\r\n{}\r\n/\r\n", self.machine()));
            return Some(Ok(()));
        }
        // The spaces that have tested the prompt may stand before it.
        let nonce = nonces().find(|&nonce| hook::probe(nonce).trim_start() == line.trim_start())?;
        let lines = lines(nonce);
        self.print_mark("C");
        self.tty().print(match self.kind {
            Kind::Bash => format!("{nonce}x41 \\ b5.2.15(1)-release z {} ;end #\r\n", self.status),
            Kind::Zsh => format!("{nonce}x41 \\ b z5.9 {} ;end #\r\n", self.status),
            _ => format!("{nonce}A ' \"b${{BASH_VERSION-}}\"\r\n"),
        });
        self.probed = (self.kind == Kind::Fish).then_some(nonce);
        Some(if self.probed.is_some() { Ok(()) } else { self.read_hook(nonce, &lines).await })
    }

    /// Takes the hook if all its `lines` come. An empty line in place of the first says that none will.
    async fn read_hook(&mut self, nonce: Nonce, lines: &[String]) -> Result<(), Interrupted> {
        for expected in lines {
            let line = self.tty().read_until(&["\n", "\r"]).await?;
            if line != *expected {
                if !line.is_empty() {
                    self.world.fail(format!("a shell that waited for the hook has taken {line:.80}"));
                }
                return Ok(());
            }
        }
        self.take_hook(nonce);
        Ok(())
    }
}
