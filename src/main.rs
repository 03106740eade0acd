fn main() -> std::process::ExitCode {
    tagout::main()
}
