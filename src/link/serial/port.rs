//! A serial port of this machine.

use std::io;

use serialport::{DataBits, ErrorKind, FlowControl, SerialPortType, StopBits};

use super::Connection;
use crate::model::{Code, Error, Flow, Parity, Pin, Result, Serial};
use crate::sys::serial::{self, Port};

/// One port, as `serial --list` shows it.
#[derive(serde::Serialize)]
pub struct Listed {
    pub device: String,
    pub stable_names: Vec<String>,
    /// Its maker's and its product's numbers, as in `0403:6001`.
    pub usb_id: Option<String>,
    pub manufacturer: Option<String>,
    pub product: Option<String>,
    pub serial_number: Option<String>,
}

pub fn list() -> Result<Vec<Listed>> {
    let ports = if serial::can_list() { serialport::available_ports() } else { Ok(Vec::new()) };
    let mut ports = ports.map_err(|error| Error::failed("list the serial ports", error))?;
    ports.sort_by_key(|port| (port.port_name.len(), port.port_name.clone()));
    let listed = ports.into_iter().map(|port| {
        let usb = if let SerialPortType::UsbPort(usb) = port.port_type { Some(usb) } else { None };
        let usb_id = usb.as_ref().map(|usb| format!("{:04x}:{:04x}", usb.vid, usb.pid));
        let (manufacturer, product, serial_number) =
            usb.map(|usb| (usb.manufacturer, usb.product, usb.serial_number)).unwrap_or_default();
        let stable_names = serial::stable_names(&port.port_name);
        Listed { device: port.port_name, stable_names, usb_id, manufacturer, product, serial_number }
    });
    Ok(listed.collect())
}

fn busy(path: &str, holders: &[String]) -> Error {
    let who = if holders.is_empty() { "another program".into() } else { format!("process {}", holders.join(" and ")) };
    Error::new(Code::Busy, format!("{path} is in use by {who}; close that, or have it release the port"))
}

/// Opens it just once, since that moves DTR and RTS, which resets many boards.
pub fn open(path: &str, line: &Serial) -> Result<Port> {
    if let Some(pid) = serial::locker(path) {
        return Err(busy(path, &[pid.to_string()]));
    }
    let builder = serialport::new(path, serial::rate(path, line.baud))
        .data_bits(DataBits::try_from(line.data_bits).unwrap_or(DataBits::Eight))
        .stop_bits(StopBits::try_from(line.stop_bits).unwrap_or(StopBits::One))
        .parity(match line.parity {
            Parity::None => serialport::Parity::None,
            Parity::Odd => serialport::Parity::Odd,
            Parity::Even => serialport::Parity::Even,
        })
        .flow_control(match line.flow {
            Flow::None => FlowControl::None,
            Flow::Software => FlowControl::Software,
            Flow::Hardware => FlowControl::Hardware,
        });
    Port::open(builder.preserve_dtr_on_open()).map_err(|error| match error.kind() {
        ErrorKind::Io(io::ErrorKind::PermissionDenied) => {
            Error::new(Code::Denied, format!("you may not open {path}; {}", serial::permission_hint(path)))
        }
        _ if !serial::exists(path) => Error::new(
            Code::Unreachable,
            format!("there is no {path}; plug it in, or find it with `pairtty serial --list`"),
        ),
        ErrorKind::NoDevice => busy(path, &serial::holders(path)),
        _ => {
            let settings = line.framing().unwrap_or_default();
            Error::new(
                Code::Unreachable,
                format!("{path} isn't a serial port that takes {settings} ({error}); check both"),
            )
        }
    })
}

impl Connection for Port {
    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer)
    }

    fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.write(bytes)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => bytes = &bytes[count..],
            }
        }
        Ok(())
    }

    fn set(&self, pin: Pin, on: bool) -> io::Result<()> {
        Ok(self.with(|port| match pin {
            Pin::Break if on => port.set_break(),
            Pin::Break => port.clear_break(),
            Pin::Dtr => port.write_data_terminal_ready(on),
            Pin::Rts => port.write_request_to_send(on),
        })?)
    }

    fn interrupt(&self) {
        // Closing waits for what flow control is holding back.
        self.with(|port| {
            (port.bytes_to_write().is_ok_and(|count| count > super::FIFO_BYTES as u32))
                .then(|| port.clear(serialport::ClearBuffer::Output))
        });
        self.interrupt();
    }
}
