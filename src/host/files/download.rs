//! Gets a file from the far side, in blocks that grow with the link's speed.

use std::time::{Duration, Instant};

use super::found::Found;
use super::helper::{Helper, Part, Sent, Step, TRIES, garbled};
use super::tools::{Hasher, compresses, expanded};
use crate::model::limits::EDIT_BYTES;
use crate::model::{Code, Error, Result};

/// The helper counts in blocks of this size.
pub const UNIT: usize = 4096;

/// The first block and the greatest, which bounds the memory; and the only size on a serial line.
const FIRST_BYTES: usize = 128 << 10;
pub const MOST_BYTES: usize = 4 << 20;
const SLOW_BYTES: usize = 16 << 10;

/// A file of /sys has a page as its size, whatever it holds.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];

/// How long a block should take. Each costs a round trip.
const BLOCK_TIME: Duration = Duration::from_millis(1500);

/// The size of the block after one of `size` that took since `start`.
pub fn next_size(size: usize, start: Instant, most: usize) -> usize {
    let factor = BLOCK_TIME.div_duration_f64(start.elapsed()).clamp(0.25, 16.0);
    ((size as f64 * factor) as usize).clamp(UNIT, most) / UNIT * UNIT
}

pub struct Download {
    pub found: Found,
    pub hasher: Hasher,
    /// The first block, which has come with the look.
    first: Option<Part>,
    /// Whether all is wanted. The next block is then asked for at once, and comes while this one is dealt with.
    looks_ahead: bool,
    asked: Option<Sent>,
    block_bytes: usize,
    compresses: bool,
    blocks: u64,
    pub is_whole: bool,
}

fn script(offset: u64, bytes: usize, compresses: bool, is_checked: bool) -> String {
    let pipeline =
        format!("part {} {}|{}enc", offset / UNIT as u64, bytes / UNIT, if compresses { "${z}" } else { "" });
    if is_checked { format!(r#"give "$(eval "{pipeline}")""#) } else { format!(r#"eval "{pipeline}"|out;say V"#) }
}

fn changed() -> Error {
    Error::new(Code::Changed, "the file changed while it was being read; try again, or cp it there first")
}

impl Download {
    /// Looks at `path`, which may be no file.
    pub fn begin(helper: &mut Helper<'_>, path: &str, looks_ahead: bool) -> Result<Self> {
        let block_bytes = if helper.is_slow() { SLOW_BYTES } else { FIRST_BYTES };
        let (found, first) = Found::look(helper, path, None, &script(0, block_bytes, true, true))?;
        let hasher = Hasher::new(helper.tools()?.sum);
        Ok(Self {
            found,
            hasher,
            first,
            looks_ahead,
            asked: None,
            block_bytes,
            compresses: true,
            blocks: 0,
            is_whole: false,
        })
    }

    /// The next bytes, up to the size that the file had at first. They count only once `finish` has checked them.
    pub fn next(&mut self, helper: &mut Helper<'_>) -> Result<Option<Vec<u8>>> {
        if self.is_whole {
            return Ok(None);
        }
        let (offset, size) = (self.hasher.size, self.found.size);
        let mut start = Instant::now();
        let mut fetch = || {
            let part = match self.first.take() {
                None => {
                    let sent = self.asked.take().map_or_else(|| self.ask(helper, offset), Ok)?;
                    start = sent.at;
                    helper.end(&sent)?.pop()
                }
                first => first,
            };
            let (tools, is_checked) = (helper.tools()?, offset == 0 || helper.is_careful());
            let bytes = part.and_then(|part| if is_checked { helper.checked(&part) } else { tools.decode(&part.0) });
            let most = if size == 0 { EDIT_BYTES as usize } else { self.block_bytes };
            let is_gzip = self.compresses && tools.has("gzip");
            Ok(bytes.and_then(|bytes| if is_gzip { expanded(&bytes, most) } else { Some(bytes) }))
        };
        let mut bytes = (0..TRIES).find_map(|_| fetch().transpose()).unwrap_or_else(|| Err(garbled()))?;
        let is_short = size == 0 || bytes.len() < self.block_bytes;
        if offset > 0 {
            // A log may have grown since.
            bytes.truncate(usize::try_from(size - offset).unwrap_or(usize::MAX));
        }
        let got = offset + bytes.len() as u64;
        (self.blocks, self.is_whole) = (self.blocks + 1, is_short || got >= size);
        let is_of_sys = got < UNIT as u64 && PAGE_SIZES.contains(&size);
        if self.is_whole && got < size && !is_of_sys {
            return Err(changed());
        }
        helper.line.advance(got, size);
        if !self.is_whole && !helper.is_slow() {
            self.block_bytes =
                next_size(self.block_bytes, start, if helper.is_careful() { FIRST_BYTES } else { MOST_BYTES });
            self.compresses = compresses(&bytes);
        }
        self.asked = (self.looks_ahead && !self.is_whole).then(|| self.ask(helper, got)).transpose()?;
        self.hasher.add(&bytes);
        Ok(Some(bytes))
    }

    fn ask(&self, helper: &mut Helper<'_>, offset: u64) -> Result<Sent> {
        let script = script(offset, self.block_bytes, self.compresses, offset == 0 || helper.is_careful());
        helper.begin(Step { script, ..Step::default() })
    }

    /// Sees that the file still starts with the bytes so far. Returns the checksum of all of it, unless it is too large to edit.
    pub fn finish(&self, helper: &mut Helper<'_>) -> Result<Option<String>> {
        let (got, sum) = (self.hasher.size, self.hasher.sum());
        helper.line.signals.facts.lock().1.before = Some(self.hasher.contents());
        if self.blocks == 1 && self.is_whole {
            return Ok(Some(sum));
        }
        let whole = if !self.is_whole && self.found.size <= EDIT_BYTES { r#";say V$(sum<"$f")"# } else { "" };
        let (blocks, rest) = (got / UNIT as u64, got % UNIT as u64);
        let script = format!(r#"say V$({{ dd bs={UNIT} count={blocks};dd bs=1 count={rest};}} <"$f"|sum){whole}"#);
        let parts = helper.step(Step { script, work: got.max(EDIT_BYTES), ..Step::default() })?;
        match &parts[..] {
            [(_, start), ..] if *start == sum && self.is_whole => Ok(Some(sum)),
            [(_, start), rest @ ..] if *start == sum => Ok(rest.first().map(|(_, whole)| whole.clone())),
            _ => Err(changed()),
        }
    }
}
