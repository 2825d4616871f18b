//! `read` and `screen`.

use std::time::Duration;

use super::agent::Agent;
use super::args::Args;
use super::call::Call;
use super::memory::Memory;
use super::redraw::{Shown, redraw};
use super::reply::Reply;
use super::styles;
use super::waits::Waits;
use super::wording;
use crate::model::{
    Error, Excerpt, Filter, LineNo, Outcome, Position, Read, Report, Result, Resume, Scope, Select, Until, Waited,
};
use crate::term::regex;

/// A search gets this long even when the wait before it has used up the call's time.
const SEARCH_TIME: Duration = Duration::from_millis(500);

/// Which text a call wants back. The default is what is new.
#[derive(Default)]
pub struct Wanted {
    select: Option<Select>,
    filter: Option<Filter>,
    max_bytes: Option<u64>,
    times: bool,
}

impl Wanted {
    fn of(args: &Args, waiting: bool) -> Result<Self> {
        let (from, to, byte) = (args.count("from_line"), args.count("to_line"), args.count("from_byte"));
        let (tail, context) = (args.count("tail_lines"), args.count("context"));
        let filter = args.text("grep").map(|pattern| Filter { pattern: pattern.into(), context: context.unwrap_or(0) });
        filter.as_ref().map(|filter| regex("grep", &filter.pattern)).transpose()?;
        let clashes = [
            (tail.is_some() && from.or(to).is_some(), "give tail_lines, or from_line and to_line, not both"),
            (from.zip(to).is_some_and(|(from, to)| to < from), "to_line is before from_line; swap them"),
            (byte.is_some() && (from.is_none() || filter.is_some()), "from_byte goes with from_line, and without grep"),
            (context.is_some() && filter.is_none(), "context goes with grep; add that, or leave it out"),
        ];
        if let Some((_, clash)) = clashes.iter().find(|(clashes, _)| *clashes) {
            return Err(Error::bad_argument(*clash));
        }
        let range = from.or(to).is_some() || (filter.is_some() && !waiting);
        let from = Resume { line: LineNo(from.unwrap_or(1)), byte: byte.unwrap_or(0) as usize };
        let select = tail.map(Select::Tail).or_else(|| range.then(|| Select::Range { from, to: to.map(LineNo) }));
        Ok(Self { select, filter, max_bytes: args.count("max_bytes"), times: args.flag("times").unwrap_or(false) })
    }
}

pub async fn read(agent: &Agent, args: Args) -> Result<Reply> {
    let mut waits = Waits::of(&args)?;
    // For a search, the time only bounds it.
    if !waits.any() && args.count("timeout_ms").is_some() && args.text("grep").is_none() {
        waits.until = Some(Until::AnyText);
    }
    let wanted = Wanted::of(&args, waits.any())?;
    lines(agent.begin(&args).await?, &waits, wanted).await
}

/// Waits if asked to, and gives the `wanted` lines.
pub async fn lines(mut call: Call<'_>, waits: &Waits, wanted: Wanted) -> Result<Reply> {
    let (agent, sizes) = (call.agent, call.sizes(wanted.max_bytes));
    let tail = agent.settings.reader.tail_lines;
    let mut waited = None;
    let mut include = None;
    if waits.any() {
        call.carry_on().await?;
        let memory = call.memory().await?;
        let scope = match (&wanted.select, &memory.input, &memory.position) {
            (_, Some(input), _) => Scope::AfterInput(input.clone()),
            (Some(Select::Range { from, .. }), ..) => Scope::Unread(Position::before(from.line)),
            (Some(Select::Tail(lines)), ..) if waits.until != Some(Until::AnyText) => Scope::Tail(*lines),
            (_, _, Some(position)) => Scope::Unread(position.clone()),
            _ => memory.latest.clone().unwrap_or(Scope::Tail(tail)),
        };
        let input_line = memory.input_line();
        let outcome = call.wait(scope, waits).await?;
        // A first read reaches back as far as it must to show what the wait was about.
        include = input_line.or(outcome.found.as_ref().and_then(|found| found.line));
        waited = Some(outcome);
    }

    // A search of the last lines is still a search, and moves nothing.
    let searching = wanted.filter.is_some() && wanted.select.is_some();
    let timeout_ms = call.time_left().max(SEARCH_TIME).as_millis() as u64;
    let memory = call.memory().await?;
    let (position, own) = (memory.position.clone(), Some(memory.own(agent.reader())));
    // A first read is for the last lines, whatever they are, unless it waits for the answer to an input.
    let given = if waited.is_some() && memory.input.is_some() { memory.given.clone() } else { Vec::new() };
    let select = wanted.select.or(position.map(Select::Since)).unwrap_or(Select::First { tail, include, given });
    // A count that was asked for is cut only by size.
    let cut_lines = sizes.lines.filter(|_| !matches!(select, Select::Tail(_)));
    let (whole_bytes, cut_bytes) = (sizes.whole, sizes.cut);
    let read =
        Read { select, filter: wanted.filter, whole_bytes, cut_bytes, cut_lines, timeout_ms, own, times: wanted.times };
    let mut excerpt = call.read(read.clone()).await?;
    if let Some(position) = excerpt.position.take().filter(|_| !searching) {
        let memory = call.memory().await?;
        (memory.position, memory.given, memory.input) = (agent.keeps_position().then_some(position), Vec::new(), None);
        memory.screen_seen |= excerpt.screen.is_some();
    }
    let memory = call.memory().await?;
    learn(memory, waited.as_ref(), &excerpt);
    // A read that doesn't wait gives the whole screen.
    memory.last_screen.take_if(|_| !agent.keeps_position() || (excerpt.screen.is_some() && waited.is_none()));
    let is_for_news = matches!(read.select, Select::Since(_) | Select::First { .. });
    let redraw = is_for_news.then(|| redraw(&mut memory.last_screen, &excerpt, sizes)).flatten();
    Ok(wording::reply(Some(&read), excerpt, redraw, waited.as_ref().map(|waited| (waits, waited)), sizes, call.notes))
}

/// Notes what the result is about to say of the reader's own command.
fn learn(memory: &mut Memory, waited: Option<&Waited>, excerpt: &Excerpt) {
    if let Some(Report { id, outcome }) = wording::report(waited, excerpt) {
        memory.learn(*id, Some(outcome), excerpt.report.is_some() || !matches!(outcome, Outcome::Needs(_)));
    }
}

/// Waits if asked to, and gets the screen.
pub async fn wait_for_screen(call: &mut Call<'_>, waits: &Waits) -> Result<(Option<Waited>, Excerpt)> {
    wait_and_look(call, waits, false).await
}

async fn wait_and_look(call: &mut Call<'_>, waits: &Waits, is_styled: bool) -> Result<(Option<Waited>, Excerpt)> {
    let mut waited = None;
    if waits.any() {
        call.carry_on().await?;
        let keeps_position = call.agent.keeps_position();
        let memory = call.memory().await?;
        let input = memory.input.clone().map(Scope::AfterInput).or(memory.latest.clone().filter(|_| !keeps_position));
        let scope = input.filter(|_| !memory.screen_seen).unwrap_or(Scope::Screen);
        waited = Some(call.wait(scope, waits).await?);
    }
    let mut excerpt = if is_styled { call.session.styled_screen().await? } else { call.session.screen().await? };
    call.saw(excerpt.here.take()).await?;
    let memory = call.memory().await?;
    memory.screen_seen = true;
    learn(memory, waited.as_ref(), &excerpt);
    Ok((waited, excerpt))
}

pub async fn screen(agent: &Agent, args: Args) -> Result<Reply> {
    let waits = Waits::of(&args)?;
    let mut call = agent.begin(&args).await?;
    let [style, image] = ["style", "image"].map(|name| args.flag(name).unwrap_or(false));
    let (waited, mut excerpt) = wait_and_look(&mut call, &waits, style || image).await?;
    let (sizes, looks) = (call.sizes(None), excerpt.styles.take());
    call.memory().await?.last_screen = Shown::of(&excerpt, sizes);
    match &looks {
        Some(rows) if style => call.notes.extend(styles::style_notes(rows)),
        None if style || image => call.notes.push(styles::NO_STYLES.into()),
        _ => {}
    }
    let screen = excerpt.screen.as_ref().filter(|_| image);
    let picture = screen.map(|screen| styles::draw(screen, looks, &mut call.notes)).transpose()?;
    let mut reply =
        wording::reply(None, excerpt, None, waited.as_ref().map(|waited| (&waits, waited)), sizes, call.notes);
    if let Reply::Text { png, .. } = &mut reply {
        *png = picture;
    }
    Ok(reply)
}
