#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| agentdbg_fuzz::fabric_value(bytes));
