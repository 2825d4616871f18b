//! Each tool of the dialect.

use std::time::Instant;

use serde_json::{Value, json};

use super::failure::{
    COMMAND_DENIED, Failure, INVALID_REGEX, Outcome, PID_NOT_IN_TERMINAL, TERMINAL_NOT_FOUND, TERMINAL_PROTECTED,
};
use super::registry::{Registry, Terminal};
use crate::client::Target;
use crate::model::{
    Code, Error, Excerpt, Input, Key, Mode, Name, Position, Read, Result, Resume, Scope, Select, Until,
};
use crate::sys;
use crate::term::{MaskRules, Pattern};
use crate::tmux::Pane;
use crate::verbs::agent::Agent;
use crate::verbs::args::Args;
use crate::verbs::call::Call;
use crate::verbs::typing;
use crate::verbs::waits::Waits;

/// The most text of one result. The dialect's own cap is on lines.
const READ_BYTES: usize = 1 << 20;

const WAIT_MS: u64 = 30_000;

/// The signals that keys stand for, where a process is named.
const SIGNALS: [(u8, &str); 4] = [(0x03, "INT"), (0x1a, "TSTP"), (0x1c, "QUIT"), (0x04, "TERM")];

async fn find(agent: &Agent, args: &Args) -> Outcome<Terminal> {
    Registry::of(agent)?.find(args.text("terminalId")).await
}

async fn begin<'a>(agent: &'a Agent, pane: &Pane, timeout_ms: Option<u64>) -> Result<Call<'a>> {
    agent.begin_at(Target::Name(Name::of_pane(pane.id)), agent.deadline_for(timeout_ms)).await
}

/// What a pane's program has set, as it may be shown.
fn shown(agent: &Agent, masks: &MaskRules, pane: &Pane, text: &str) -> String {
    if agent.client.mode_of(pane) == Mode::Private { String::new() } else { masks.command(text) }
}

/// The job that has the keyboard, unless that is the pane's own shell.
fn foreground(pane: &Pane) -> Option<u32> {
    sys::pane::job_of(pane.pid).filter(|&job| job != pane.pid)
}

pub async fn create(agent: &Agent, args: Args) -> Outcome<Value> {
    let mode = agent.settings.session.mode;
    let refusal = format!("the person has terminals start in mode {mode}, so you can't open any; ask them");
    let may_open = if mode > Mode::Ask { Err(Error::new(Code::Denied, refusal)) } else { Ok(()) };
    let (Terminal { id, pane, .. }, created) =
        Registry::of(agent)?.create(args.text("name"), args.text("cwd"), may_open).await?;
    // A new shell may not have gone to its folder yet.
    let asked = crate::verbs::folder(args.text("cwd"))
        .ok()
        .filter(|_| created)
        .map(|folder| folder.to_string_lossy().into_owned());
    let cwd =
        asked.map_or_else(|| Ok::<_, Error>(shown(agent, &agent.client.mask_rules()?, &pane, &pane.folder)), Ok)?;
    Ok(json!({"terminalId": id, "windowId": pane.window_id, "panePid": pane.pid, "cwd": cwd, "created": created}))
}

pub async fn list(agent: &Agent) -> Outcome<Value> {
    let (terminals, masks) = (Registry::of(agent)?.all().await?, agent.client.mask_rules()?);
    let entry = |Terminal { id, pane, .. }: &Terminal| {
        let [title, command, cwd] =
            [&pane.window, &pane.command, &pane.folder].map(|text| shown(agent, &masks, pane, text));
        json!({
            "terminalId": id, "windowId": pane.window_id, "title": title, "panePid": pane.pid, "fgPid": foreground(pane),
            "command": command, "cwd": cwd, "active": pane.window_active,
        })
    };
    Ok(json!({"terminals": terminals.iter().map(entry).collect::<Vec<_>>()}))
}

pub async fn destroy(agent: &Agent, args: Args) -> Outcome<Value> {
    let (registry, Terminal { id, panes, .. }) = (Registry::of(agent)?, find(agent, &args).await?);
    let is_kept = |pane: &Pane| agent.client.runs_in(pane) || !agent.client.shows(&Name::of_pane(pane.id));
    if id == registry.setup.default || panes.iter().any(is_kept) {
        let why =
            if id == registry.setup.default { "is the default terminal" } else { "has a pane that isn't yours to use" };
        return Err(Failure(TERMINAL_PROTECTED, format!("{id} {why}, and can't be destroyed")));
    }
    // All its panes go, so the one with the tightest mode decides.
    let tightest = panes.iter().filter(|pane| !pane.dead).max_by_key(|pane| (agent.client.mode_of(pane), pane.active));
    let ended =
        || Failure(TERMINAL_NOT_FOUND, format!("the program of {id} has ended; ask the person to close its window"));
    let mut call = begin(agent, tightest.ok_or_else(ended)?, None).await?;
    let caller = call.caller();
    call.act(async |session| session.destroy(caller).await).await?;
    if let Some(broker) = &registry.setup.broker {
        broker.delete(&id).await?;
    }
    Ok(json!({"ok": true, "terminalId": id}))
}

async fn type_in(call: &mut Call<'_>, input: Input) -> Result<()> {
    let typed = call.type_in(input).await?;
    crate::verbs::call::shortfall(&typed)?.map_or(Ok(()), |shortfall| Err(Error::new(Code::NotReady, shortfall)))
}

pub async fn send(agent: &Agent, args: Args) -> Outcome<Value> {
    let (text, enter) =
        (typing::within_limit("text", args.text("text").unwrap_or_default())?, args.flag("enter") == Some(true));
    let Terminal { id, pane, .. } = find(agent, &args).await?;
    let (allowlist, mut call) = (&Registry::of(agent)?.setup.allowlist, begin(agent, &pane, None).await?);
    let unentered = call.memory().await?.unentered.clone();
    if let Some(refusal) = allowlist.as_ref().and_then(|list| list.refusal(&unentered, text)) {
        return Err(Failure(COMMAND_DENIED, refusal));
    }
    let whole = format!("{text}{}", if enter { "\r" } else { "" });
    type_in(&mut call, Input::verbatim(&whole)).await?;
    let memory = call.memory().await?;
    if allowlist.is_some() {
        memory.unentered = (unentered + &whole).rsplit(['\r', '\n', '\x03', '\x15']).next().unwrap_or_default().into();
    }
    // Text that wasn't entered is often just what a script then waits for.
    if !whole.contains(char::is_control) {
        memory.forget_input();
    }
    Ok(json!({"ok": true, "terminalId": id}))
}

async fn excerpt(call: &mut Call<'_>, select: Select) -> Result<Excerpt> {
    let read = Read::of(select, READ_BYTES);
    call.read(read).await
}

/// Moves the read position to that of `excerpt`.
async fn move_on(call: &mut Call<'_>, excerpt: &Excerpt) -> Result<()> {
    let memory = call.memory().await?;
    (memory.position, memory.input) = (excerpt.position.clone().or(memory.position.take()), None);
    Ok(())
}

fn cap(agent: &Agent, args: &Args) -> Result<u64> {
    Ok(args.count("lines").unwrap_or(u64::MAX).min(Registry::of(agent)?.setup.max_read_lines))
}

/// The last `cap` rows of a screen that count, and whether there were more.
fn last_rows(rows: &[String], cap: u64) -> (String, bool) {
    let used = rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1);
    let first = used.saturating_sub(cap.try_into().unwrap_or(usize::MAX));
    (rows[first..used].join("\n"), first > 0)
}

pub async fn read(agent: &Agent, args: Args) -> Outcome<Value> {
    let all = match args.text("since") {
        None | Some("last") => false,
        Some("all") => true,
        Some(_) => return Err(Error::bad_argument("since must be last or all").into()),
    };
    let (Terminal { id, pane, .. }, cap) = (find(agent, &args).await?, cap(agent, &args)?);
    let mut call = begin(agent, &pane, None).await?;
    let position = call.memory().await?.position.clone().filter(|_| !all).unwrap_or_default();
    let mut found = excerpt(&mut call, Select::Since(position)).await?;
    let mut truncated = found.left_out.is_some() || found.missing.is_some();
    if found.left_out.is_some() || found.text.lines().count() as u64 > cap {
        (found, truncated) = (excerpt(&mut call, Select::Tail(cap)).await?, true);
    }
    move_on(&mut call, &found).await?;
    let lines = || (found.text.strip_suffix('\n').unwrap_or(&found.text).to_owned(), false);
    let (text, cut) = found.screen.as_ref().map_or_else(lines, |screen| last_rows(&screen.rows, cap));
    let (from, to) = found.lines.map_or((found.total, found.total), |lines| (lines.first.0, lines.last.0));
    Ok(json!({"terminalId": id, "text": text, "fromLine": from, "toLine": to, "truncated": truncated || cut}))
}

pub async fn snapshot(agent: &Agent, args: Args) -> Outcome<Value> {
    let (Terminal { id, pane, .. }, cap) = (find(agent, &args).await?, cap(agent, &args)?);
    let mut call = begin(agent, &pane, None).await?;
    // Before the screen, so that what comes between the two is given twice and not never.
    let end = excerpt(&mut call, Select::Tail(1)).await?;
    let screen = call.screen().await?.screen.ok_or_else(|| Error::failed("get the screen", "there is none"))?;
    move_on(&mut call, &end).await?;
    let grid = last_rows(&screen.rows, cap).0;
    Ok(json!({"terminalId": id, "cols": screen.size.cols, "lines": screen.size.rows, "grid": grid, "withAnsi": false}))
}

pub async fn wait_for(agent: &Agent, args: Args) -> Outcome<Value> {
    let (start, pattern) = (Instant::now(), args.text("pattern").unwrap_or_default());
    Pattern::script(pattern).map_err(|error| Failure(INVALID_REGEX, error.message))?;
    let Terminal { id, pane, .. } = find(agent, &args).await?;
    let mut call = begin(agent, &pane, args.count("timeoutMs").or(Some(WAIT_MS))).await?;
    call.carry_on().await?;
    // What has followed the last input counts too, though it may have scrolled off by now.
    let top = call.session.read(Read::of(Select::Tail(1), READ_BYTES)).await?.position.unwrap_or_default().base;
    let from = call.memory().await?.input_line().map_or(top, |line| line.min(top));
    let waits = Waits { until: Some(Until::Script(pattern.into())), own: false, ..Waits::new(None, None)? };
    let waited = call.wait(Scope::Unread(Position::before(from)), &waits).await?;
    if waited.found.is_none() && waited.end.is_some() {
        return Err(Failure(TERMINAL_NOT_FOUND, format!("{id} ended without a match")));
    }
    let reason = if waited.found.is_some() { "pattern" } else { "timeout" };
    let mut result = json!({"terminalId": id, "matched": waited.found.is_some(), "reason": reason});
    if let Some(cut) = call.cut_note().filter(|_| waited.found.is_none()) {
        result["note"] = json!(cut);
    }
    if let Some(found) = waited.found {
        let screen = call.screen().await?.screen;
        let whole = match found.line {
            Some(line) => {
                excerpt(&mut call, Select::Range { from: Resume { line, byte: 0 }, to: Some(line) }).await?.text
            }
            None => screen.map(|screen| screen.rows.join("\n")).unwrap_or_default(),
        };
        result["line"] = whole.lines().find(|line| line.contains(found.text.trim_end())).unwrap_or(&found.text).into();
    }
    result["elapsedMs"] = (start.elapsed().as_millis() as u64).into();
    Ok(result)
}

pub async fn signal(agent: &Agent, args: Args) -> Outcome<Value> {
    let (name, Terminal { id, pane, panes }) = (args.text("signal").unwrap_or_default(), find(agent, &args).await?);
    let key = name.trim().parse::<Key>();
    let Some(pid) = args.count("pid") else {
        let (key, mut call) = (key?, begin(agent, &pane, None).await?);
        let is_text = key.modifiers == Default::default() && matches!(key.code, crate::model::KeyCode::Char(_));
        // Letter by letter, any text would get past the list.
        if is_text && Registry::of(agent)?.setup.allowlist.is_some() {
            return Err(Failure(
                COMMAND_DENIED,
                "the person has a list of what may be typed; use term_send for text".into(),
            ));
        }
        type_in(&mut call, Input::Keys(vec![key])).await?;
        if matches!(key.control_byte(), Some(0x03 | 0x15 | b'\r')) || key.code == crate::model::KeyCode::Enter {
            call.memory().await?.unentered.clear();
        }
        return Ok(json!({"ok": true, "terminalId": id}));
    };
    let lineage = u32::try_from(pid).map(sys::process::lineage).unwrap_or_default();
    let outside =
        || Failure(PID_NOT_IN_TERMINAL, format!("process {pid} is not in {id}; term_ps lists those that are"));
    let pane = panes.iter().find(|pane| lineage.contains(&pane.pid)).ok_or_else(outside)?;
    let byte = key.ok().and_then(Key::control_byte);
    let name = SIGNALS.iter().find(|(key, _)| Some(*key) == byte).map_or(name, |(_, signal)| signal);
    let mut call = begin(agent, pane, None).await?;
    let caller = call.caller();
    call.act(async |session| session.signal(name, lineage.first().copied(), caller).await).await?;
    Ok(json!({"ok": true, "terminalId": id, "targetedPid": pid}))
}

pub async fn ps(agent: &Agent, args: Args) -> Outcome<Value> {
    let Terminal { id, pane, .. } = find(agent, &args).await?;
    let status = begin(agent, &pane, None).await?.session.status().await?;
    let entry = |process: &crate::model::Process| {
        let stat = format!("{}{}", sys::pane::state_of(process.pid)?, if process.foreground { "+" } else { "" });
        Some(json!({"pid": process.pid, "ppid": process.ppid, "stat": stat, "command": process.command}))
    };
    let processes: Vec<Value> = status.processes.iter().filter_map(entry).collect();
    let mut result = json!({"terminalId": id, "panePid": pane.pid, "fgPid": foreground(&pane), "processes": processes});
    if status.left_out > 0 {
        result["processesLeftOut"] = status.left_out.into();
    }
    Ok(result)
}

pub async fn panes(agent: &Agent, args: Args) -> Outcome<Value> {
    let (Terminal { id, panes, .. }, masks) = (find(agent, &args).await?, agent.client.mask_rules()?);
    let entry = |pane: &Pane| {
        let command = shown(agent, &masks, pane, &pane.command);
        json!({"id": format!("%{}", pane.id), "width": pane.size.cols, "height": pane.size.rows, "command": command})
    };
    Ok(json!({"terminalId": id, "panes": panes.iter().map(entry).collect::<Vec<_>>()}))
}
