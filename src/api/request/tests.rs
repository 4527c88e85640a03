//! Both encodings are held to the same results and the same limits.

use proptest::prelude::*;
use prost::Message;
use serde_json::{Value, json};
use tonic::Code;

use super::{fields::VALUES_PER_OBJECT, *};
use crate::{
    api::{catalog::Catalog, json::to_dynamic},
    rules::limits::Count,
};

fn input() -> MessageDescriptor {
    Catalog::load().unwrap().pool.get_message_by_name("espalier.v1.PatchClusterStatusRequest").unwrap()
}

/// The same request as REST and as gRPC send it.
fn opened(input: &MessageDescriptor, request: &Value) -> [Opened; 2] {
    let message = to_dynamic(input.clone(), request.clone()).unwrap().encode_to_vec();
    let frame = [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), &message].concat();
    let rest = Encoding::Json { url_fields: Vec::new() }.open(input, request.to_string().as_bytes());
    [rest.unwrap(), Encoding::Protobuf.open(input, &frame).unwrap()]
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), any::<i32>().prop_map(Value::from)];
    leaf.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec(inner, 0..5).prop_map(|values| values
                .into_iter()
                .enumerate()
                .map(|(at, value)| (at.to_string(), value))
                .collect()),
        ]
    })
}

fn values_in(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|item| 1 + values_in(item)).sum(),
        Value::Object(members) if !members.is_empty() => {
            VALUES_PER_OBJECT + members.values().map(|member| 1 + values_in(member)).sum::<usize>()
        }
        _ => 0,
    }
}

#[test]
fn both_steps_together_give_the_whole_request_and_count_its_values_alike() {
    let input = input();
    let check = |content: Value| {
        let patch = json!({"content": content});
        let values = u32::try_from(values_in(&patch)).unwrap() + 2;
        let request = json!({"name": "a", "dryRun": true, "removeConditions": ["b", "c"], "patch": patch});
        for Opened { simple_fields, undecoded } in opened(&input, &request) {
            let with_limit =
                |limit| undecoded.memory_needed(&Limits { body_values: Count::new(limit), ..Limits::default() });
            prop_assert!(with_limit(values).is_ok());
            prop_assert_eq!(with_limit(values - 1).unwrap_err().code(), Code::OutOfRange);
            prop_assert!(!simple_fields.has_field_by_name("patch"));
            let whole = [simple_fields.encode_to_vec(), undecoded.into_protobuf().unwrap()].concat();
            let whole = DynamicMessage::decode(input.clone(), whole.as_slice()).unwrap();
            prop_assert_eq!(whole, to_dynamic(input.clone(), request.clone()).unwrap());
        }
        Ok(())
    };
    proptest::test_runner::TestRunner::deterministic().run(&any_json(), check).unwrap();
}

#[test]
fn a_body_of_many_members_or_with_a_list_for_a_name_is_refused_in_the_first_step() {
    let refusal = |body: String| {
        let opened = Encoding::Json { url_fields: Vec::new() }.open(&input(), body.as_bytes());
        opened.err().unwrap().message().to_owned()
    };
    assert!(refusal(format!("{{{}\"name\":\"a\"}}", "\"name\":\"a\",".repeat(200))).contains("more than 100 members"));
    assert!(refusal("{\"name\":[1,2]}".into()).starts_with("name: "));
}
