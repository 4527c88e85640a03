//! A message in protobuf. It is tried in a frame, and as a frame of its own.

#![no_main]

use espalier_fuzz::{
    api::{json, request::Encoding},
    requests,
};
use prost::Message;
use prost_reflect::DynamicMessage;

libfuzzer_sys::fuzz_target!(|message: &[u8]| {
    let frame = [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), message].concat();
    for input in requests::all() {
        requests::read(input, &Encoding::Protobuf, message);
        let Some(read) = requests::read(input, &Encoding::Protobuf, &frame) else { continue };
        // What is accepted means the same as to prost-reflect, which reads the whole message at once.
        if let Ok(expected) = DynamicMessage::decode(input.clone(), message) {
            let expected = DynamicMessage::decode(input.clone(), &*expected.encode_to_vec()).unwrap();
            assert_eq!(json::from_dynamic(&read).ok(), json::from_dynamic(&expected).ok());
        }
    }
});
