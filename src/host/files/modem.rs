//! `copy_file` with a `protocol`, at a shell. The helper finds the file, checks it and puts it in place as ever, and has
//! lrzsz or busybox carry its bytes.

use std::path::Path;
use std::sync::Arc;

use super::acts;
use super::found::Found;
use super::helper::{Helper, Step, garbled, with_helper};
use super::tools::Hasher;
use super::upload::{Upload, with_fate};
use crate::host::modem::{self, Cancel, FRAME_BYTES, Outgoing, Port, u_boot};
use crate::host::shared::Host;
use crate::host::transfer::line::{Halt, Line};
use crate::host::transfer::local::{Destination, Source};
use crate::host::transfer::secrets::Screening;
use crate::model::{Code, Error, FileCall, FileDone, FileOp, Modem, Result};
use crate::session::{FileAct, Session, deadline, is_at_u_boot};
use crate::shell::files::writing;
use crate::store::Contents;

/// A transfer that the far side gives up within so many bytes is started again, so many times in all.
const EARLY_BYTES: u64 = 64 << 10;
const STARTS: usize = 3;

/// So much of a file that is got is screened and written at a time.
const PIECE_BYTES: usize = 32 << 10;

/// What a file is called on its way, in a folder of its own beside the draft.
const NAME: &str = "file";

/// Has the helper start the program.
const GO: &str = "G";

/// `act`, as it is done at the prompt that is up.
pub async fn adapt(host: &Host, session: &Session, call: &FileCall, act: FileAct) -> Result<FileAct> {
    let Some(modem) = call.modem else { return Ok(act) };
    modem::serial_line(host, modem)?;
    let size = match call.op.clone() {
        FileOp::Put { local, .. } => {
            let home = host.home.clone();
            let open = move |_: &dyn Fn() -> bool| Source::open(Path::new(&local), home.as_ref());
            session.offload(deadline(0), open).await??.size()
        }
        _ => 0,
    };
    modem::check_size(size)?;
    if !is_at_u_boot(session) {
        return Ok(act);
    }
    let line = u_boot::command(call, modem, size)?;
    let command = format!("{}; {line}", act.command);
    Ok(FileAct { command, reason: "writes into the board's memory", at_u_boot: Some(line), ..act })
}

pub fn copy(line: &mut Line, call: &FileCall) -> Result<FileDone, Halt> {
    match (&call.op, call.modem) {
        (FileOp::Put { local, .. }, Some(modem)) if line.act.at_u_boot.is_some() => {
            u_boot::load(line, local.as_ref(), modem)
        }
        (FileOp::Put { local, overwrite }, Some(modem)) => put(line, call, modem, local.as_ref(), *overwrite),
        (FileOp::Get { local, overwrite }, Some(modem)) => get(line, call, modem, local.as_ref(), *overwrite),
        _ => Err(Error::bad_argument("only a copy takes a protocol").into()),
    }
}

/// The command of the first program that the far side has for `modem`.
fn program(helper: &mut Helper<'_>, modem: Modem, sends: bool) -> Result<String> {
    let (way, flags) = match (sends, modem) {
        // Without a window, lrzsz ignores the size of our buffer and sends the whole file without waiting for a word.
        (true, Modem::Zmodem) => ('s', format!(r#"-bq -w {FRAME_BYTES} "$f""#)),
        (true, _) => ('s', r#"-bqk "$f""#.into()),
        (false, Modem::Xmodem) => ('r', format!("-bqc {NAME}")),
        (false, _) => ('r', "-bq".to_owned()),
    };
    let name = format!("{way}{}", ["x", "b", "z"][modem as usize]);
    // Another program may have one of these short names, and its help tells.
    let lrzsz = |name: &str| (format!("{name} --{modem} {flags}"), format!("{name} --help"), "--ymodem");
    let mut known = vec![lrzsz(&format!("{way}z")), lrzsz(&format!("l{way}z"))];
    known.extend((name == "rx").then(|| (format!("busybox rx {NAME}"), "echo x $(busybox --list) x".into(), "' rx '")));
    known.push(lrzsz(&name));
    let test = |(at, (_, probe, sign)): (usize, &(String, String, &str))| {
        format!("case $({probe} 2>&1 </dev/null) in *{sign}*)say V{at};;*)false;esac")
    };
    let script = known.iter().enumerate().map(test).collect::<Vec<_>>().join("||");
    let parts = helper.step(Step { script, ..Step::default() })?;
    let found = parts.first().and_then(|(_, at)| known.get(at.parse::<usize>().ok()?));
    found.map(|(command, ..)| command.clone()).ok_or_else(|| {
        let whose = if name == "rx" { "lrzsz or busybox" } else { "lrzsz" };
        let message =
            format!("the far side has no {name}, which comes with {whose}; leave protocol out, which needs none");
        Error::new(Code::Unsupported, message)
    })
}

/// Runs `command` on a raw tty, and `protocol` with it. An error comes with whether another start is worth it.
fn carry(
    helper: &mut Helper<'_>,
    modem: Modem,
    command: &str,
    (size, is_receiving): (u64, bool),
    mut protocol: impl FnMut(&mut Port<'_>) -> Result<(), Halt>,
) -> Result<(), (Halt, bool)> {
    // The program starts only on our word, so a step that is sent again starts none. What is still on its way to a program
    // that has failed is read here, while none of it is a key.
    let script = format!(
        r#"m=$(stty -g);stty raw min 0 time 50;say M;[ "$(dd bs=1 count=1)" = {GO} ]&&{{ stty min 1 time 0;{command}||{{ say E;stty min 0 time 5;while [ "$(dd bs=4096 count=1|enc)" ];do :;done;}};}};stty $m"#
    );
    let (host, frame) = (Arc::clone(&helper.line.host), helper.line.act.helper.frame_start());
    let last = |error: Error| (Halt::from(error), false);
    let raw = modem::serial_line(&host, modem).map_err(last)?.raw();
    let sent = helper.begin(Step { script, ..Step::default() }).map_err(last)?;
    let (mut port, mut outcome) = (Port::new(helper.line, raw, frame.as_bytes(), size, is_receiving), None);
    let mut attend = || {
        port.wait_for_ending(Cancel::Never)?;
        if port.pass_ending(b'M')? {
            let started = port.start(GO.as_bytes()).map_err(Halt::from);
            let cancel = Cancel::after(outcome.insert(started.and_then(|()| protocol(&mut port))));
            port.wait_for_ending(cancel)?;
            if port.pass_ending(b'E')? {
                // A receiver may find only at the end that it can't write.
                if !is_receiving && matches!(outcome, Some(Ok(()))) {
                    outcome = Some(Err(modem::given_up().into()));
                }
                port.wait_for_ending(Cancel::Never)?;
            }
        }
        Ok(())
    };
    let (attended, is_early) = (attend(), port.done < EARLY_BYTES);
    port.give_back();
    match (outcome, attended.and_then(|()| helper.end(&sent))) {
        (Some(Ok(())), Ok(_)) => Ok(()),
        (Some(Err(halt)), Ok(_)) if is_early && modem::is_given_up(&halt) => Err((halt, true)),
        (Some(Err(halt)), Ok(_)) | (Some(Err(halt @ Halt::Failed(_))), Err(_)) => Err((halt, false)),
        (None, Ok(_)) => Err((garbled().into(), true)),
        (_, Err(error)) => Err(last(error)),
    }
}

fn copied(helper: &Helper<'_>, modem: Modem, size: u64, to: &str) -> Result<FileDone> {
    let note = format!("copied {size} bytes to {to:?} by {modem}, checked by {}", helper.tools()?.sum.name());
    Ok(FileDone { notes: vec![note], ..FileDone::default() })
}

fn put(line: &mut Line, call: &FileCall, modem: Modem, local: &Path, overwrite: bool) -> Result<FileDone, Halt> {
    line.signals.facts.lock().1.local = Some(local.display().to_string());
    let mut is_in_doubt = false;
    let outcome = with_helper(line, |helper| {
        let source = Source::open(local, helper.line.host.home.as_ref())?;
        let (found, _) = Found::look(helper, &call.path, local.file_name().and_then(|name| name.to_str()), ":")?;
        let mut upload = Upload::begin(helper, &found, source.size())?;
        if found.exists() && !overwrite {
            let message = format!("{:?} is already there; give overwrite to replace it", found.path);
            return Err(Error::bad_argument(message).into());
        } else if found.exists() {
            helper.line.require(acts::overwriting(acts::of(call)))?;
            helper.line.signals.facts.lock().1.before = Some(Contents { size: found.size, sha256: None });
        }
        let program = program(helper, modem, false)?;
        helper.step(Step { script: format!("{};begin", writing()), ..Step::default() })?;
        let mut starts = 1..STARTS;
        loop {
            upload.hasher = Hasher::new(helper.tools()?.sum);
            let mut hash = |bytes: &[u8]| upload.hasher.add(bytes);
            let mut file = Outgoing::open(helper.line, local, &mut hash)?;
            let size = file.size();
            // The size tells whether it has all come, since busybox's rx exits with 1 when it has. dd cuts the padding off.
            let command = format!(
                r#"(umask 77;d=$t.d;mkdir "$d"||exit;trap 'rm -rf "$d"' 0;trap exit 1 2 15;cd "$d"||exit;{program};set -- $(ls -ln {NAME});[ "$5" -ge {size} ]&&dd if=/dev/null of={NAME} bs=1 seek={size}&&mv -f {NAME} "$t")"#
            );
            match carry(helper, modem, &command, (size, false), |port| modem::send(port, modem, NAME, &mut file)) {
                Err((_, true)) if starts.next().is_some() => {}
                outcome => break outcome.map_err(|(halt, _)| halt)?,
            }
        }
        upload.finish(helper, &found, super::copy::mode_like(source.mode()))?;
        upload
            .commit(helper, if found.exists() { "any" } else { "none" })
            .inspect_err(|_| is_in_doubt = helper.is_in_doubt)?;
        Ok(copied(helper, modem, upload.hasher.size, &found.path)?)
    });
    outcome.map_err(|halt| with_fate(halt, is_in_doubt))
}

/// Sees that the far side's file starts with what `hasher` has had, and that this is all of the `size` that it had at first.
fn check_received(helper: &mut Helper<'_>, hasher: &Hasher, size: u64) -> Result<()> {
    // A file of /proc has no size, and so one byte is asked for.
    let (blocks, rest) = (size / 4096, if size == 0 { 1 } else { size % 4096 });
    let script = format!(r#"say V$({{ dd bs=4096 count={blocks};dd bs=1 count={rest};}} <"$f"|sum)"#);
    let parts = helper.step(Step { script, work: size, ..Step::default() })?;
    if hasher.size == size && parts.first().is_some_and(|(_, sum)| *sum == hasher.sum()) {
        return Ok(());
    }
    let message = "what arrived isn't what the file has now; if it changes or is the kernel's, cp it there first";
    Err(Error::new(Code::Changed, message))
}

fn get(line: &mut Line, call: &FileCall, modem: Modem, local: &Path, overwrite: bool) -> Result<FileDone, Halt> {
    line.signals.facts.lock().1.local = Some(local.display().to_string());
    with_helper(line, |helper| {
        let home = helper.line.host.home.clone();
        let (found, _) = Found::look(helper, &call.path, None, ":")?;
        found.check('r').and_then(|()| modem::check_size(found.size))?;
        let (program, size, mut starts) = (program(helper, modem, true)?, found.size, 1..STARTS);
        let (draft, hasher) = loop {
            let destination = Destination::check(local, overwrite, home.as_ref())?;
            if destination.replaces.is_some() {
                helper.line.require(acts::overwriting(acts::of(call)))?;
            }
            let (mut draft, mut screening) = (destination.begin()?, Screening::new(helper.line)?);
            let (mut hasher, mut piece, mut received) = (Hasher::new(helper.tools()?.sum), Vec::new(), 0);
            let mut sink = |line: &mut Line, bytes: &[u8]| {
                received += bytes.len() as u64;
                modem::check_size(received)?;
                // Beyond the size there is padding, or what a log has gained since.
                let bytes = &bytes[..bytes.len().min((size - hasher.size) as usize)];
                hasher.add(bytes);
                piece.extend(bytes);
                if piece.len() >= PIECE_BYTES || (hasher.size == size && !piece.is_empty()) {
                    screening.check(line, &piece)?;
                    draft.write(&std::mem::take(&mut piece))?;
                }
                Ok(())
            };
            match carry(helper, modem, &program, (size, true), |port| modem::receive(port, modem, &mut sink)) {
                Ok(()) => break (draft, hasher),
                Err((_, true)) if starts.next().is_some() => {}
                Err((halt, _)) => return Err(halt),
            }
        };
        check_received(helper, &hasher, size)?;
        draft.commit()?;
        let facts = &mut helper.line.signals.facts.lock().1;
        (facts.before, facts.after) = (Some(hasher.contents()), Some(hasher.contents()));
        Ok(copied(helper, modem, size, &local.to_string_lossy())?)
    })
}
