//! Sends a file to a draft on the far side, and puts that in the file's place.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::download::{MOST_BYTES, next_size};
use super::found::Found;
use super::helper::{Helper, Sent, Step};
use super::tools::{Hasher, compressed};
use crate::host::transfer::line::Halt;
use crate::model::{Error, Result};
use crate::shell::files::writing;

/// So many bytes go within a step, which is checked and can be sent again. A serial line has fewer, to lose less.
const STEP_BYTES: usize = 16 << 10;
const SLOW_BYTES: usize = 8 << 10;

/// The greatest block for a tmux, which keeps any amount of input in memory.
const TMUX_BYTES: usize = 256 << 10;

pub struct Upload {
    /// What has yet to be run before the next step's own script.
    lead: String,
    pub hasher: Hasher,
    total: u64,
    /// Whether a block follows its step, which is faster.
    streams: bool,
    pub block_bytes: usize,
    /// The last block and its size. The next is made ready while that is on its way.
    sent: Option<(Sent, usize)>,
}

impl Upload {
    /// For `total` bytes, to the file that the helper has `found`.
    pub fn begin(helper: &Helper<'_>, found: &Found, total: u64) -> Result<Self> {
        let tools = helper.tools()?;
        tools.check_writing()?;
        found.exists().then(|| found.check('w')).transpose()?;
        let streams = total > STEP_BYTES as u64 && tools.has("base64") && tools.has("head") && !helper.is_careful();
        // There may be a serial line beyond ssh, so the first block is small in any case.
        let block_bytes = if helper.is_slow() { SLOW_BYTES } else { STEP_BYTES };
        Ok(Self {
            lead: format!("{};begin;", writing()),
            hasher: Hasher::new(tools.sum),
            total,
            streams,
            block_bytes,
            sent: None,
        })
    }

    /// Sends the next `bytes`, of which there should be `block_bytes`.
    pub fn add(&mut self, helper: &mut Helper<'_>, bytes: &[u8]) -> Result<()> {
        let tools = helper.tools()?;
        let small = tools.has("gzip").then(|| compressed(bytes, helper.is_slow())).flatten();
        let sent = small.as_deref().unwrap_or(bytes);
        let (pipeline, text) = match self.streams {
            true => {
                let text = STANDARD.encode(sent);
                (format!("head -c {}|base64 -d", text.len()), text)
            }
            false => tools.printing(sent),
        };
        // A shell's own printf doesn't say why it can't write.
        let last = match small {
            Some(_) => "|gzip -dc",
            None if self.streams => "",
            None => "|cat",
        };
        let script = format!("{}add '{pipeline}{last}'", std::mem::take(&mut self.lead));
        let text = Some(Arc::from(text.into_bytes()));
        let (input, encoded) = if self.streams { (text, None) } else { (None, text) };
        let (start, work) = (self.hasher.size, bytes.len() as u64);
        self.hasher.add(bytes);
        self.settle(helper)?;
        helper.line.advance(start, self.total);
        let step = Step { script, input, encoded, progress: Some((start, work, self.total)), work, commits: false };
        self.sent = Some((helper.begin(step)?, bytes.len()));
        Ok(())
    }

    /// Waits until the last block has arrived.
    fn settle(&mut self, helper: &mut Helper<'_>) -> Result<()> {
        let Some((sent, size)) = self.sent.take() else { return Ok(()) };
        helper.end(&sent)?;
        if self.streams {
            let most = if helper.line.host.modes().full_screen() { TMUX_BYTES } else { MOST_BYTES };
            self.block_bytes = next_size(size, sent.at, most);
        }
        Ok(())
    }

    /// Has the draft checked, and made like the file that it will replace. A new file gets `mode`, as `chmod` takes that.
    pub fn finish(&mut self, helper: &mut Helper<'_>, found: &Found, mode: &str) -> Result<()> {
        self.settle(helper)?;
        let (mode, owner) = if found.exists() { found.mode_and_owner() } else { (mode.into(), String::new()) };
        let script = format!("{}ready {} {mode} {owner}", std::mem::take(&mut self.lead), self.hasher.sum());
        helper.step(Step { script, work: 2 * self.total, ..Step::default() }).map(drop)
    }

    /// Puts the draft in place of a file with the checksum `expected`, which may be `none` or `any`.
    pub fn commit(&self, helper: &mut Helper<'_>, expected: &str) -> Result<()> {
        helper.line.signals.facts.lock().1.after = Some(self.hasher.contents());
        let script = format!("commit {expected}");
        helper.step(Step { script, work: 4 * self.total, commits: true, ..Step::default() }).map(drop)
    }
}

/// Adds to the first line of an error what has become of the file.
pub fn with_fate(halt: Halt, is_in_doubt: bool) -> Halt {
    let Halt::Failed(error) = halt else { return halt };
    let (why, rest) = error.message.split_at(error.message.find('\n').unwrap_or(error.message.len()));
    let fate = match is_in_doubt {
        true if why.contains("may be damaged") => "",
        true => {
            ". That was as the file was being replaced: it is the old one or the new one, whole, and only reading it tells which"
        }
        false => ". The file is as it was",
    };
    Error { message: format!("{why}{fate}{rest}"), ..error }.into()
}
