fn main() -> std::process::ExitCode {
    pairtty::main()
}
