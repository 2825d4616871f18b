//! `pairtty serial`.

use std::collections::HashMap;
use std::io::Write;

use clap::{Arg, ArgMatches, Command};

use super::{flag, ls, new_name, print, switch, text, wrap};
use crate::client::{self, Client, Launcher, Target};
use crate::config::{self, LINE_SETTINGS, Settings};
use crate::console::{self, Wrap};
use crate::link::serial::{self, Listed};
use crate::model::{Device, Error, Name, Result, Serial, Size, visible};
use crate::store::Home;
use crate::sys;
use crate::wire::REVISION;
use crate::wire::start::{Origin, Program, Start};

pub const NAME: &str = "serial";

const LINE_KEYS: &str = "
  b       send a break
  t, r    toggle DTR; toggle RTS
  T, R    pulse DTR; pulse RTS
  o       release the port for another program; again, take it back
  q       end the session";

pub fn command() -> Command {
    let line = LINE_SETTINGS.iter().map(|setting| {
        flag(setting).global(false).help_heading("The line").short((setting.name == "baud").then_some('b'))
    });
    let command = Command::new(NAME).about("Open a serial console in this terminal, shared with agents");
    command.after_help(format!("{}{LINE_KEYS}", wrap::KEYS)).args(line).args([
        new_name().help("The session's name [default: the profile's or the device's]"),
        switch("quiet", "Don't print the first line").short('q'),
        switch("keep", "Leave the session running when this terminal closes"),
        switch("detach", "Start it without a terminal; pairtty attach joins it"),
        switch("list", "List this machine's ports, and the profiles").conflicts_with_all(["device", "stop"]),
        switch("json", "Print that list as JSON").requires("list").conflicts_with("device"),
        Arg::new("stop").long("stop").value_name("NAME").conflicts_with("device").help("End that session"),
        Arg::new("device")
            .value_name("DEVICE")
            .required_unless_present_any(["list", "stop"])
            .help("A port like /dev/ttyUSB0 or COM3; tcp://, telnet:// or rfc2217://HOST:PORT; or a profile's name"),
    ])
}

fn row(port: &Listed) -> [String; 5] {
    let joined = |parts: &[&Option<String>]| {
        parts.iter().copied().flatten().map(|part| visible(part)).collect::<Vec<_>>().join(" ")
    };
    let [id, product, number] =
        [&[&port.usb_id][..], &[&port.manufacturer, &port.product], &[&port.serial_number]].map(joined);
    [visible(&port.device), id, product, number, visible(port.stable_names.first().map_or("", String::as_str))]
}

fn list(as_json: bool, settings: &Settings) -> Result<()> {
    let (ports, profiles) = (serial::list()?, config::profiles(&settings.home)?);
    if as_json {
        return print(&format!("{}\n", serde_json::json!({"ports": ports, "profiles": profiles})));
    } else if ports.is_empty() {
        let _ = writeln!(std::io::stderr(), "No serial port is plugged in.");
    } else {
        print(&ls::table(
            ["DEVICE", "USB ID", "PRODUCT", "SERIAL", "STABLE NAME"],
            ports.iter().map(row).collect(),
            usize::MAX,
        ))?;
    }
    print(&if profiles.is_empty() { String::new() } else { format!("Profiles: {}\n", visible(&profiles.join(", "))) })
}

/// The line that is asked for, and the name for its session if none is given.
fn line(matches: &ArgMatches, settings: &Settings) -> Result<(Serial, Name)> {
    let given = |name: &'static str| Some((name, matches.get_raw(name)?.next_back()?.to_owned()));
    let flags: HashMap<_, _> = LINE_SETTINGS.iter().filter_map(|setting| given(setting.name)).collect();
    let target =
        text(matches, "device").ok_or_else(|| Error::bad_argument("DEVICE is not UTF-8; make a link to it"))?;
    let (mut line, is_profile) = config::line(&settings.home, target, &flags)?;
    if let Device::Port(port) = &mut line.device {
        *port = sys::serial::absolute(port);
    }
    let name = if is_profile { target.into() } else { line.device.to_string() };
    Ok((line, Name::for_command(&[name])))
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<u8> {
    if matches.get_flag("list") {
        return list(matches.get_flag("json"), &settings).map(|()| 0);
    } else if let Some(name) = text(matches, "stop") {
        let (client, target) = (Client::for_person(Home::open(&settings.home)?), Target::Name(name.parse()?));
        return client::block_on(async { client.open(&target).await?.release().await }).map(|()| 0);
    }
    let (given, quiet) = (text(matches, "name").map(str::parse::<Name>).transpose()?, matches.get_flag("quiet"));
    let (line, made) = line(matches, &settings)?;
    if !matches.get_flag("detach") {
        let wrap =
            Wrap { name: given, quiet, keep: matches.get_flag("keep"), line: Some((line, made)), ..Wrap::default() };
        return console::wrap(wrap, &Launcher::Itself, settings).map(sys::process::exit_status);
    }
    let start = Start {
        revision: REVISION,
        home: settings.home.into(),
        numbered: given.is_none(),
        name: given.unwrap_or(made),
        program: Program::on(line),
        // The far side can't be told the size, and assumes this.
        size: Size::FALLBACK,
        origin: Origin::Detached,
        settings: settings.session,
    };
    let name = Launcher::Itself.start(&start, None)?.1.name;
    let said =
        format!("pairtty: sharing {name}; pairtty attach {name} joins it, and pairtty serial --stop {name} ends it\n");
    print(if quiet { "" } else { &said }).map(|()| 0)
}
