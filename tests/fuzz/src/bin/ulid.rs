#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| bet_uid_id::invariants::ulid(bytes));
