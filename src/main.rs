fn main() -> std::process::ExitCode {
    agentdbg::main()
}
