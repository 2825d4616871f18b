//! Writes the audit file, on a thread that starts with its first entry, so that the disk holds nobody up.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};

use tokio::sync::oneshot;

use super::thread;
use crate::model::limits::APPROVAL_BYTES;
use crate::store::Entry;
use crate::sys;
use crate::sys::lock;
use crate::term::Masker;

/// Entries that may wait for the disk. Those beyond are counted as lost.
const QUEUED: usize = 256;

pub struct Audit {
    /// The file and the size at which it stops. None without a log.
    file: Option<(PathBuf, u64)>,
    masker: Masker,
    writer: Mutex<Option<Writer>>,
    /// The readers whose input is under way, each with the ends of their commands that must wait for its entry.
    under_way: Mutex<Vec<(String, Vec<Entry>)>>,
}

struct Writer {
    entries: SyncSender<Entry>,
    lost: u64,
    finished: oneshot::Receiver<()>,
}

impl Audit {
    pub fn new(file: Option<(PathBuf, u64)>, masker: Masker) -> Self {
        Self { file, masker, writer: Mutex::default(), under_way: Mutex::default() }
    }

    /// Holds back the ends of `reader`'s commands, since a quick one may come before its input is recorded.
    pub fn hold(&self, reader: &str) {
        lock(&self.under_way).push((reader.into(), Vec::new()));
    }

    /// Ends that, and gives what was held back.
    pub fn release(&self, reader: &str) -> Vec<Entry> {
        let mut under_way = lock(&self.under_way);
        under_way.iter().position(|(held, _)| held == reader).map_or(Vec::new(), |at| under_way.remove(at).1)
    }

    /// False if it could not be queued, since the file has stopped or the disk is too slow.
    pub fn record(&self, entry: Entry) -> bool {
        let Some((path, max)) = self.file.clone() else { return true };
        let holds = |(reader, _): &&mut (String, _)| entry.event == "exit" && entry.by.as_ref() == Some(reader);
        if let Some((_, held)) = lock(&self.under_way).iter_mut().find(holds) {
            held.push(entry);
            return true;
        }
        let mut writer = lock(&self.writer);
        if writer.is_none() {
            let ((entries, queued), masker) = (mpsc::sync_channel(QUEUED), self.masker.clone());
            let finished = thread("audit", move || drop(write(&path, max, &masker, queued)));
            *writer = finished.ok().map(|finished| Writer { entries, lost: 0, finished });
        }
        let Some(Writer { entries, lost, .. }) = &mut *writer else { return false };
        let gap = || Entry {
            note: Some(format!("{lost} entries were lost, since the disk was too slow")),
            ..Entry::now("lost")
        };
        if *lost > 0 && entries.try_send(gap()).is_ok() {
            *lost = 0;
        }
        let queued = entries.try_send(entry).is_ok();
        *lost += u64::from(!queued);
        queued
    }

    /// Adds `last` if there is a file, and waits until all is written.
    pub async fn close(&self, last: Entry) {
        let Some(Writer { entries, finished, .. }) = lock(&self.writer).take() else { return };
        drop((entries.try_send(last), entries));
        let _ = finished.await;
    }
}

fn write(path: &Path, max: u64, masker: &Masker, entries: Receiver<Entry>) -> io::Result<()> {
    let mut file = sys::fs::open_private(path, false)?;
    let mut size = io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
    for mut entry in entries {
        for text in [&mut entry.text, &mut entry.note].into_iter().flatten() {
            *text = masker.command(text);
            if text.len() > APPROVAL_BYTES {
                let cut = text.floor_char_boundary(APPROVAL_BYTES);
                text.replace_range(cut.., &format!("[… {} bytes left out]", text.len() - cut));
            }
        }
        if size > max {
            entry = Entry { note: Some("the file stops here, at --log-max".into()), ..Entry::now("lost") };
        }
        let line = serde_json::to_string(&entry)? + "\n";
        file.write_all(line.as_bytes())?;
        if size > max {
            break;
        }
        size += line.len() as u64;
    }
    Ok(())
}
