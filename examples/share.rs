//! Shares a command in this terminal, as `pairtty wrap` does: `cargo run --example share -- ssh web1`.

use pairtty::Pairtty;

fn main() -> Result<(), pairtty::Error> {
    let status = Pairtty::new()?.wrap(std::env::args_os().skip(1)).name("shared").run()?;
    println!("It ended with status {status}.");
    Ok(())
}
