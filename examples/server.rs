//! An MCP server that offers only the sessions named `lab…`.

fn main() -> Result<(), pairtty::Error> {
    pairtty::Pairtty::new()?.mcp().only("lab*").serve()
}
