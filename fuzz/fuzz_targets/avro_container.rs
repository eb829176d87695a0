#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| lakebed_avro::fuzzing::container(input));
