//! The RPCs, routes, permissions, fields and enum values of the API.

use std::collections::BTreeSet;

use prost_reflect::{Cardinality, Kind};

use super::hold_to;
use crate::support::descriptors;

fn contract() -> BTreeSet<String> {
    let pool = descriptors();
    let mut lines = BTreeSet::new();
    for rpc in pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        let options = serde_json::to_value(rpc.options()).unwrap();
        let (route, right) = (&options["[google.api.http]"], &options["[espalier.v1.permission]"]);
        let stream = if rpc.is_server_streaming() { "stream " } else { "" };
        lines.insert(format!(
            "rpc {}({}) {stream}{} {route} {right}",
            rpc.full_name(),
            rpc.input().name(),
            rpc.output().name()
        ));
    }
    for field in pool.all_messages().flat_map(|message| message.fields().collect::<Vec<_>>()) {
        let label = match (field.cardinality(), field.supports_presence()) {
            (Cardinality::Repeated, _) => "repeated ",
            (_, true) => "optional ",
            _ => "",
        };
        let r#type = match field.kind() {
            Kind::Message(message) => message.name().to_owned(),
            Kind::Enum(values) => values.name().to_owned(),
            scalar => format!("{scalar:?}"),
        };
        lines.insert(format!("field {} = {} {label}{type} {}", field.full_name(), field.number(), field.json_name()));
    }
    for values in pool.all_enums() {
        lines.extend(
            values.values().map(|value| format!("value {}.{} = {}", values.full_name(), value.name(), value.number())),
        );
    }
    lines.retain(|line| line.split(' ').nth(1).is_some_and(|name| name.starts_with("espalier.")));
    lines
}

#[test]
fn no_promise_of_the_api_is_broken_and_each_new_one_is_recorded() {
    hold_to("proto/contract.txt", &contract());
}
