//! `edit_file`: reads the file, makes the change here, keeps a copy, and replaces the file if it is still as it was read.

use std::ops::Range;

use super::acts;
use super::download::Download;
use super::found::Found;
use super::helper::{Helper, Step, with_helper};
use super::read::check_text;
use super::tools::contents_of;
use super::upload::{Upload, with_fate};
use super::view::{Edited, View, diff, escaped, unescaped};
use crate::host::transfer::line::{Halt, Line};
use crate::host::transfer::local::check_size;
use crate::host::transfer::secrets::{self, Secret};
use crate::model::limits::EDIT_BYTES;
use crate::model::{Code, Error, FileCall, FileDone, FileOp, Result};
use crate::session::FileAct;
use crate::shell::files::writing;
use crate::store::{Edit, Edits};
use crate::term::Context;

/// The lines around each change that the person is shown.
const CONTEXT: usize = 3;

/// How much of an edit's diff the audit has.
const AUDITED_BYTES: usize = 64 << 10;

/// A file as it is before an edit.
struct Old {
    found: Found,
    /// None if it isn't there.
    bytes: Option<Vec<u8>>,
    /// Its checksum, as the helper's `commit` takes that.
    sum: String,
}

impl Old {
    fn read(helper: &mut Helper<'_>, path: &str) -> Result<Self> {
        let mut download = Download::begin(helper, path, true)?;
        if !download.found.exists() {
            return Ok(Self { found: download.found, bytes: None, sum: "none".into() });
        }
        let size = download.found.size;
        download.found.check('r').and_then(|()| download.found.check('w'))?;
        check_size(size, EDIT_BYTES, "change it with run, or replace it with copy_file")?;
        let mut bytes = Vec::new();
        while let Some(more) = download.next(helper)? {
            bytes.extend(more);
        }
        if bytes.len() as u64 != size {
            let message = "its size isn't that of its contents, so it is the kernel's or is being written; use run";
            return Err(Error::new(Code::Unsupported, message));
        }
        download.finish(helper)?;
        Ok(Self { sum: download.hasher.sum(), found: download.found, bytes: Some(bytes) })
    }

    /// Goes on only with leave for `act`, which makes this `change`.
    fn require(&self, line: &mut Line, act: FileAct, change: impl FnOnce(&Line) -> Result<String>) -> Result<(), Halt> {
        let act = FileAct { base: Some(self.sum.clone()), ..act };
        let diff = if line.may(&act)? { None } else { Some(change(line)?) };
        line.require(FileAct { diff, ..act })
    }

    /// Puts `new` in its place, or for None removes it. Returns the new checksum.
    fn replace(&self, helper: &mut Helper<'_>, new: Option<&[u8]>) -> Result<String> {
        let Some(mut rest) = new else {
            let script = format!("{};remove {}", writing(), self.sum);
            return helper.step(Step { script, commits: true, ..Step::default() }).map(|_| "none".into());
        };
        let mut upload = Upload::begin(helper, &self.found, rest.len() as u64)?;
        while let Some(block) = rest.split_off(..upload.block_bytes.min(rest.len())).filter(|block| !block.is_empty()) {
            upload.add(helper, block)?;
        }
        upload.finish(helper, &self.found, "=rw")?;
        upload.commit(helper, &self.sum).map(|()| upload.hasher.sum())
    }
}

/// `bytes` as an agent sees them, unless they are no text.
fn view_of(line: &Line, bytes: &[u8]) -> Result<View> {
    let text = if check_text(bytes, 0).is_ok() { escaped(bytes) } else { "[binary data]\n".into() };
    let secrets = secrets::find(line, &text, &mut Context::default())?;
    Ok(View::new(text, secrets))
}

fn covers(secrets: &[Secret], part: &Range<usize>) -> bool {
    let next = secrets.partition_point(|(secret, _)| secret.end < part.end);
    secrets.get(next).is_some_and(|(secret, _)| secret.start <= part.start)
}

/// Refuses an edit after which a secret would show, in this session or in one that has never seen it.
fn check_still_masked(line: &Line, old: &str, edited: &Edited) -> Result<()> {
    if edited.kept.is_empty() {
        return Ok(());
    }
    let afresh = |text: &str| -> Vec<Secret> {
        let found = line.host.masks.masker().in_lines(text, &mut Context::default());
        found.into_iter().map(|(secret, kind)| (secret, kind.mask())).collect()
    };
    let (before, after, here) =
        (afresh(old), afresh(&edited.text), secrets::find(line, &edited.text, &mut Context::default())?);
    if edited.kept.iter().all(|(was, is)| covers(&here, is) && (covers(&after, is) || !covers(&before, was))) {
        return Ok(());
    }
    let message = "after this edit a masked secret could be read; leave its name and what is around it as they are, or ask the person";
    Err(Error::new(Code::Policy, message))
}

/// The file's new bytes, the views of it before and after, and what the agent is told.
fn changed(line: &Line, op: &FileOp, bytes: &[u8]) -> Result<(Vec<u8>, View, Edited, Vec<String>)> {
    let (view, mut notes) = (view_of(line, bytes)?, Vec::new());
    let (part, new) = match op {
        FileOp::Replace { old, new } => {
            check_text(bytes, bytes.len() as u64)?;
            let adapts = view.has_crlf() && !old.contains('\r') && !new.contains('\r');
            let [old, new] = [old, new].map(|text| if adapts { text.replace('\n', "\r\n") } else { text.clone() });
            (view.find(&old)?, new)
        }
        FileOp::Write { content } => (0..view.masked.len(), content.clone()),
        _ => return Err(Error::failed("edit", "this call is no edit")),
    };
    let (edited, text) = (view.replace(part, &new)?, escaped(bytes));
    check_still_masked(line, &text, &edited)?;
    let is_text = check_text(bytes, 0).is_ok();
    let has_escapes = is_text && text.len() > bytes.len() && unescaped(&edited.text) != edited.text.as_bytes();
    if has_escapes && unescaped(&text) != bytes {
        return Err(Error::new(Code::Unsupported, r"the file isn't UTF-8, and also has text like \xE9; use copy_file"));
    } else if has_escapes && text.is_ascii() && !new.is_ascii() {
        return Err(Error::bad_argument(r"the file isn't UTF-8; write each byte beyond ASCII as \xE9 is written"));
    }
    notes.push(match op {
        FileOp::Replace { .. } => format!("replaced at line {}", edited.line),
        _ => "replaced the whole file".into(),
    });
    notes.extend((edited.removed > 0).then(|| format!("masked secrets removed with it: {}", edited.removed)));
    Ok((if has_escapes { unescaped(&edited.text) } else { edited.text.clone().into() }, view, edited, notes))
}

/// Gives the audit the diff of a file that was as in `before`. The `new` bytes are masked afresh, since an agent may have
/// written a secret.
fn audit_change(line: &Line, before: &View, new: &[u8]) {
    let Ok(after) = view_of(line, new) else { return };
    let mut change = diff(&before.masked, &after.masked, CONTEXT);
    if change.len() > AUDITED_BYTES {
        let kept = change[..change.floor_char_boundary(AUDITED_BYTES)].rfind('\n').map_or(0, |at| at + 1);
        change.replace_range(kept.., &format!("[… {} bytes of the diff left out …]\n", change.len() - kept));
    }
    line.signals.facts.lock().1.diff = Some(change);
}

fn edits(line: &Line) -> Option<Edits> {
    line.host.home.as_ref().map(|home| Edits::of(home, &line.host.id))
}

/// Keeps a copy of `old`, which is about to be replaced by `new`.
fn keep(line: &Line, call: &FileCall, old: &Old, new: &[u8]) -> Option<(Edits, Edit)> {
    let (home, edits) = (line.host.home.as_ref()?, edits(line)?);
    let edit = Edit {
        by: call.reader.clone(),
        socket: home.socket(&line.host.name).file_name()?.to_string_lossy().into(),
        machine: old.found.machine.clone(),
        path: old.found.path.clone(),
        sudo: call.sudo,
        before: old.bytes.as_deref().map(contents_of),
        after: contents_of(new),
        ..Edit::default()
    };
    let edit = edits.add(home, edit, old.bytes.as_deref()).ok()?;
    Some((edits, edit))
}

pub fn edit(line: &mut Line, call: &FileCall) -> Result<FileDone, Halt> {
    let mut is_in_doubt = false;
    let outcome = with_helper(line, |helper| {
        let old = Old::read(helper, &call.path)?;
        let now = old.found.stamp(&old.sum);
        if old.bytes.is_none() && matches!(call.op, FileOp::Replace { .. }) {
            old.found.check('r')?;
        } else if old.bytes.is_some() && call.known.iter().any(|seen| seen.file == now.file && *seen != now) {
            return Err(Error::new(Code::Changed, "the file has changed since you read it; read it again").into());
        }
        let (new, view, edited, mut notes) = changed(helper.line, &call.op, old.bytes.as_deref().unwrap_or_default())?;
        let change = |_: &Line| Ok(diff(&view.masked, &edited.masked, CONTEXT));
        old.require(helper.line, acts::of(call), change)?;
        let kept = keep(helper.line, call, &old, &new);
        if old.bytes.is_none() {
            notes[0] = format!("created {:?}", old.found.path);
        } else if kept.is_none() {
            old.require(helper.line, acts::overwriting(acts::of(call)), change)?;
        }
        notes.extend(kept.is_none().then(|| "it can't be undone, since pairtty's home folder can't be written".into()));
        let sum = old.replace(helper, Some(&new)).inspect_err(|_| {
            is_in_doubt = helper.is_in_doubt;
            kept.iter().filter(|_| !is_in_doubt).for_each(|(edits, edit)| edits.remove(edit.number));
        })?;
        audit_change(helper.line, &view, &new);
        Ok(FileDone { notes, stamp: Some(old.found.stamp(&sum)), ..FileDone::default() })
    });
    outcome.map_err(|halt| with_fate(halt, is_in_doubt))
}

/// The edit of the file `now` that is to be undone: that with this `number`, or else the last one that has been made.
fn to_undo(edits: &Edits, now: &Old, number: Option<u64>) -> Result<Edit> {
    let (all, contents) = (
        edits.all().map_err(|error| Error::failed("read the undo copies", error))?,
        now.bytes.as_deref().map(contents_of),
    );
    let is_wanted = |edit: &&Edit| {
        let is_made = edit.before != contents || edit.before.as_ref() == Some(&edit.after);
        (&edit.machine, &edit.path) == (&now.found.machine, &now.found.path)
            && number.map_or(!edit.undone && is_made, |number| edit.number == number)
    };
    let Found { machine, path, .. } = &now.found;
    let none = || Error::bad_argument(format!("this session has no such edit of {path:?} on {machine:?} to undo"));
    let edit = all.iter().rfind(is_wanted).ok_or_else(none)?;
    if Some(&edit.after) != contents.as_ref() {
        let message = match edit.before == contents {
            true => "that edit has been undone already".into(),
            false => format!(
                "the file has changed since that edit, and undoing it would lose that; the person finds the copy with pairtty undo --list, as edit {}",
                edit.number
            ),
        };
        return Err(Error::new(Code::Changed, message));
    }
    Ok(edit.clone())
}

pub fn undo(line: &mut Line, call: &FileCall, number: Option<u64>) -> Result<FileDone, Halt> {
    let mut is_in_doubt = false;
    let outcome = with_helper(line, |helper| {
        let edits = edits(helper.line).ok_or_else(|| Error::failed("undo", "this session has no home folder"))?;
        let now = Old::read(helper, &call.path)?;
        let edit = to_undo(&edits, &now, number)?;
        let copy = edit.before.as_ref().map(|before| {
            let copy = std::fs::read(edits.copy(edit.number)).ok().filter(|copy| contents_of(copy) == *before);
            copy.ok_or_else(|| Error::failed("undo", "the copy is gone or damaged"))
        });
        let copy = copy.transpose()?;
        now.require(helper.line, acts::of(call), |line| {
            let [from, to] = [&now.bytes, &copy].map(|bytes| view_of(line, bytes.as_deref().unwrap_or_default()));
            Ok(diff(&from?.masked, &to?.masked, CONTEXT))
        })?;
        let sum = now.replace(helper, copy.as_deref()).inspect_err(|_| is_in_doubt = helper.is_in_doubt)?;
        if let Ok(before) = view_of(helper.line, now.bytes.as_deref().unwrap_or_default()) {
            audit_change(helper.line, &before, copy.as_deref().unwrap_or_default());
        }
        let did = if copy.is_some() { "restored" } else { "removed" };
        let notes = vec![format!("{did} {:?}, undoing edit {}", edit.path, edit.number)];
        // Its contents show that it is undone, even if this fails.
        let _ = edits.save(&Edit { undone: true, ..edit });
        Ok(FileDone { notes, stamp: Some(now.found.stamp(&sum)), ..FileDone::default() })
    });
    outcome.map_err(|halt| with_fate(halt, is_in_doubt))
}
