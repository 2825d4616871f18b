//! What each call asks leave to do.

use std::path::Path;

use super::view::diff;
use crate::host::shared::Host;
use crate::host::transfer::local::{Destination, Source};
use crate::judge::Effect;
use crate::model::{FileCall, FileOp, Result, visible};
use crate::session::{FileAct, Session, deadline, passes_unasked};
use crate::shell::files::Helper;
use crate::shell::login::word;

fn reading(call: &FileCall) -> FileAct {
    let sudo = if call.sudo { "sudo " } else { "" };
    FileAct {
        tool: "read_file",
        verb: "read",
        subject: format!("{}{}", visible(&call.path), if call.sudo { " with sudo" } else { "" }),
        command: format!("{sudo}cat {}", word(&call.path)),
        helper: Helper { id: 0, sudo: call.sudo },
        ties: call.ties.clone(),
        ..FileAct::default()
    }
}

/// What `call` does, as far as that is known before any file has been looked at.
pub fn of(call: &FileCall) -> FileAct {
    let (read, path) = (reading(call), word(&call.path));
    let sudo = if call.sudo { "sudo " } else { "" };
    let editing = |verb, reason| {
        let command = format!("{sudo}tee {path}");
        FileAct { tool: "edit_file", verb, command, effect: Effect::Changes, reason, ..read.clone() }
    };
    let copying = |subject, command, reason| FileAct {
        tool: "copy_file",
        verb: "copy",
        subject,
        command,
        effect: Effect::Changes,
        reason,
        ..read.clone()
    };
    match &call.op {
        FileOp::Read(_) => read,
        FileOp::Replace { .. } | FileOp::Write { .. } => editing("edit", "changes a file, which can be undone"),
        FileOp::Undo { .. } => editing("undo an edit of", "changes a file back"),
        FileOp::Put { local, .. } => copying(
            format!("this machine's {} to {}", visible(local), read.subject),
            format!("{sudo}cp {} {path}", word(local)),
            "makes a file",
        ),
        FileOp::Get { local, .. } => copying(
            format!("{} to this machine's {}", read.subject, visible(local)),
            format!("{sudo}cp {path} {}", word(local)),
            "makes a file on this machine",
        ),
    }
}

/// The same act, where it replaces a file of which no copy is kept.
pub fn overwriting(act: FileAct) -> FileAct {
    let subject = format!("{}, over the file that is there", act.subject);
    FileAct { subject, effect: Effect::Destroys, reason: "overwrites a file, and keeps no copy", ..act }
}

/// What `call` starts with. It fails before anything is typed if a local file is amiss.
///
/// An edit that the person must approve only reads at first, so that they are shown a true diff. Where they would be asked
/// about that too, they are shown the call's own text.
pub async fn first(host: &Host, session: &Session, call: &FileCall) -> Result<FileAct> {
    let (act, home) = (of(call), host.home.clone());
    let blind = match call.op.clone() {
        FileOp::Read(_) => return Ok(act),
        FileOp::Put { local, .. } => {
            let open = move |_: &dyn Fn() -> bool| Source::open(Path::new(&local), home.as_ref());
            return session.offload(deadline(0), open).await?.map(|_| act);
        }
        FileOp::Get { local, overwrite } => {
            let check = move |_: &dyn Fn() -> bool| Destination::check(Path::new(&local), overwrite, home.as_ref());
            let destination = session.offload(deadline(0), check).await??;
            return Ok(if destination.replaces.is_some() { overwriting(act) } else { act });
        }
        _ if passes_unasked(session, &act)?.is_some() => return Ok(act),
        FileOp::Replace { old, new } => {
            let lines = diff(&format!("{old}\n"), &format!("{new}\n"), usize::MAX / 4);
            Some(format!("@@ where this occurs @@\n{}", lines.split_once('\n').unwrap_or_default().1))
        }
        FileOp::Write { content } => Some(format!(
            "@@ in place of all that it has @@\n{}",
            diff("", &content, 0).split_once('\n').unwrap_or_default().1
        )),
        FileOp::Undo { .. } => None,
    };
    let read = FileAct { tool: act.tool, ..reading(call) };
    Ok(if passes_unasked(session, &read).is_ok_and(|mode| mode.is_some()) {
        read
    } else {
        FileAct { diff: blind, ..act }
    })
}
