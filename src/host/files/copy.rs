//! `copy_file`.

use std::path::Path;

use super::acts;
use super::download::Download;
use super::found::Found;
use super::helper::{Helper, with_helper};
use super::tools::Hasher;
use super::upload::{Upload, with_fate};
use crate::host::transfer::line::{Halt, Line};
use crate::host::transfer::local::{Destination, Source, check_size};
use crate::host::transfer::secrets::Screening;
use crate::model::limits::COPY_BYTES;
use crate::model::{Error, FileCall, FileDone, Result};
use crate::store::Contents;

fn copied(helper: &Helper<'_>, hasher: &Hasher, to: &str) -> Result<FileDone> {
    let note = format!("copied {} bytes to {to:?}, checked by {}", hasher.size, helper.tools()?.sum.name());
    Ok(FileDone { notes: vec![note], ..FileDone::default() })
}

/// The mode of a new copy of a file with the permission bits `local`. `chmod` applies the umask where it isn't told whose.
pub fn mode_like(local: u32) -> &'static str {
    match (local & 0o044 != 0, local & 0o100 != 0) {
        (true, true) => "=rwx",
        (true, false) => "=rw",
        (false, true) => "700",
        (false, false) => "600",
    }
}

pub fn put(line: &mut Line, call: &FileCall, local: &Path, overwrite: bool) -> Result<FileDone, Halt> {
    line.signals.facts.lock().1.local = Some(local.display().to_string());
    let mut is_in_doubt = false;
    let outcome = with_helper(line, |helper| {
        let mut source = Source::open(local, helper.line.host.home.as_ref())?;
        let (found, _) = Found::look(helper, &call.path, local.file_name().and_then(|name| name.to_str()), ":")?;
        let mut upload = Upload::begin(helper, &found, source.size())?;
        if found.exists() && !overwrite {
            return Err(Error::bad_argument(format!(
                "{:?} is already there; give overwrite to replace it",
                found.path
            ))
            .into());
        } else if found.exists() {
            helper.line.require(acts::overwriting(acts::of(call)))?;
            helper.line.signals.facts.lock().1.before = Some(Contents { size: found.size, sha256: None });
        }
        let mut screening = Screening::new(helper.line)?;
        loop {
            let bytes = source.next(upload.block_bytes)?;
            if bytes.is_empty() {
                break;
            }
            screening.check(helper.line, &bytes)?;
            upload.add(helper, &bytes)?;
        }
        upload.finish(helper, &found, mode_like(source.mode()))?;
        upload
            .commit(helper, if found.exists() { "any" } else { "none" })
            .inspect_err(|_| is_in_doubt = helper.is_in_doubt)?;
        Ok(copied(helper, &upload.hasher, &found.path)?)
    });
    outcome.map_err(|halt| with_fate(halt, is_in_doubt))
}

pub fn get(line: &mut Line, call: &FileCall, local: &Path, overwrite: bool) -> Result<FileDone, Halt> {
    line.signals.facts.lock().1.local = Some(local.display().to_string());
    with_helper(line, |helper| {
        let destination = Destination::check(local, overwrite, helper.line.host.home.as_ref())?;
        if destination.replaces.is_some() {
            helper.line.require(acts::overwriting(acts::of(call)))?;
        }
        let mut download = Download::begin(helper, &call.path, true)?;
        download.found.check('r').and_then(|()| check_size(download.found.size, COPY_BYTES, "split it"))?;
        let (mut draft, mut screening) = (destination.begin()?, Screening::new(helper.line)?);
        while let Some(bytes) = download.next(helper)? {
            screening.check(helper.line, &bytes)?;
            draft.write(&bytes)?;
        }
        download.finish(helper)?;
        draft.commit()?;
        helper.line.signals.facts.lock().1.after = Some(download.hasher.contents());
        Ok(copied(helper, &download.hasher, &local.to_string_lossy())?)
    })
}
