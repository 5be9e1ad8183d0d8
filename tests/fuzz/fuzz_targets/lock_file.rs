#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nvd_mcp::fuzzing::lock_file(bytes));
