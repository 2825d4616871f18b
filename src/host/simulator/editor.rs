//! A scripted shell's line editor, with the keys that our hook binds.

use percent_encoding::percent_decode_str;

use super::shell::Shell;
use super::tty::{Interrupted, TtyMode};
use crate::shell::Kind;

impl Shell {
    /// Draws the prompt, and gives the line that is entered there.
    pub async fn edit(&mut self) -> Result<String, Interrupted> {
        self.tty().set_mode(TtyMode::Keys);
        self.tty().print(format!("\x1b[?2004h{}", self.prompt()));
        let mut buffer = String::new();
        loop {
            match self.take_key(&mut buffer).await {
                Ok(true) => break,
                Ok(false) => {}
                // Ctrl-C gets no new prompt from fish unless it has a line to cancel.
                Err(Interrupted) if self.kind == Kind::Fish && buffer.is_empty() => {}
                Err(Interrupted) => return Err(Interrupted),
            }
        }
        self.tty().print("\r\n\x1b[?2004l\r");
        self.tty().set_mode(TtyMode::Lines);
        // fish starts the command all the same, which then gets the signal.
        match self.kind {
            Kind::Fish => self.world.delay(self.world.delays.key).await,
            _ => self.tty().work(self.world.up_to(self.world.delays.key)).await?,
        }
        Ok(buffer)
    }

    /// Says whether the key has accepted the line.
    async fn take_key(&self, buffer: &mut String) -> Result<bool, Interrupted> {
        let (tty, world) = (self.tty(), &self.world);
        if tty.unread() == 0 {
            world.edited.replace(Some(buffer.clone()));
            tty.readable().await;
            world.edited.take();
            tty.work(world.up_to(world.delays.key)).await?;
        }
        let text = match tty.read().await? {
            b'\r' | b'\n' => return Ok(true),
            key @ (0x7f | 0x15) => {
                let kept = if key == 0x7f { buffer.len().saturating_sub(1) } else { 0 };
                tty.print("\x08\x1b[K".repeat(buffer.drain(kept..).count()));
                return Ok(false);
            }
            0x1b => match (tty.read_until(&["~"]).await?.as_str(), self.nonce.map(|_| self.kind)) {
                ("[200", _) => tty.read_until(&["\x1b[201~"]).await?,
                (key @ ("[23;8" | "[24;8"), Some(_)) => return self.answer(&key[2..3], buffer).await.map(|()| false),
                ("[7771", Some(Kind::Bash)) => return self.take_line("\x07", buffer).await,
                ("[7770", Some(Kind::Zsh)) => return self.take_line("\x1b[201~", buffer).await,
                ("[20;8", Some(Kind::Fish)) => return self.take_line("\x1b[21;8~", buffer).await,
                _ => String::new(),
            },
            key if key >= b' ' => char::from(key).into(),
            _ => String::new(),
        };
        tty.print(&text);
        *buffer += &text;
        Ok(false)
    }

    /// bash clears the row before it runs a key's command, and draws it again afterwards.
    fn in_binding(&self, marks: &[&str], buffer: &str) {
        let marks: String = marks.iter().map(|fields| self.mark(fields)).collect();
        self.tty().print(if self.kind == Kind::Bash {
            format!("\r\x1b[K\r{marks}{}{buffer}", self.prompt())
        } else {
            marks
        });
    }

    async fn answer(&self, key: &str, buffer: &str) -> Result<(), Interrupted> {
        self.tty().work(self.world.up_to(self.world.delays.key)).await?;
        let holds = if buffer.is_empty() { "y" } else { "n" };
        match self.kind {
            Kind::Bash => self.in_binding(&[&format!("A;{key};{holds};{}", self.status)], buffer),
            Kind::Zsh => self.in_binding(&[&format!("A;{key};{holds};")], buffer),
            _ => self.in_binding(&[&format!("D;{};;;;;/", self.prompts), "B;k", &format!("A;{key};{holds};")], buffer),
        }
        Ok(())
    }

    async fn take_line(&self, end: &str, buffer: &mut String) -> Result<bool, Interrupted> {
        let text = self.tty().read_until(&[end]).await?;
        let (id, rest) = text.split_once(';').unwrap_or_default();
        let (id, _folder) = id.split_once(':').unwrap_or_default();
        let (line, prompt) = rest.rsplit_once(';').unwrap_or_default();
        let verdict = match self.nonce.is_some_and(|nonce| prompt == format!("{nonce}.{}", self.prompts)) {
            _ if !buffer.is_empty() => "n",
            true => "y",
            false => "o",
        };
        self.tty().work(self.world.up_to(self.world.delays.key)).await?;
        let id = if self.kind == Kind::Fish { id.trim_start_matches(')') } else { id };
        self.in_binding(&[&format!("L;{id};{verdict}")], buffer);
        if verdict == "y" {
            *buffer =
                if self.kind == Kind::Fish { percent_decode_str(line).decode_utf8_lossy().into() } else { line.into() };
            self.tty().print(&buffer);
        }
        Ok(verdict == "y")
    }
}
