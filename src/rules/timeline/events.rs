//! Kubernetes' Events as entries.

use k8s_openapi::api::core::v1::Event;

use super::strand::{Entry, Source, Strand};

const NOTE: &str = "A cluster keeps an Event for a limited time after its last repetition, by default one hour.";

/// The Events about the cluster itself.
pub fn of_cluster(events: &[Event]) -> Strand {
    Strand::new(Source::Event, events.iter().filter_map(|event| entry(event, "")), NOTE)
}

/// The Events in its control plane's namespace, each with the object that it is about.
pub fn of_control_plane(events: &[Event]) -> Strand {
    let with_object = |event: &Event| {
        let object = &event.involved_object;
        entry(event, &format!("{} {}: ", text(object.kind.as_ref()), text(object.name.as_ref())))
    };
    Strand::new(Source::SeedEvent, events.iter().filter_map(with_object), NOTE)
}

/// An Event has its time, its count and its source in one of two forms, by the API that it was written through.
fn entry(event: &Event, prefix: &str) -> Option<Entry> {
    let series = event.series.as_ref();
    let precise = series.and_then(|series| series.last_observed_time.as_ref()).or(event.event_time.as_ref());
    let rounded = event.last_timestamp.as_ref().or(event.metadata.creation_timestamp.as_ref());
    let time = precise.map(|time| time.0).or(rounded.map(|time| time.0));
    let count = series.and_then(|series| series.count).or(event.count).filter(|count| *count > 1);
    let repeated = count.map(|count| format!(" ({count} times)")).unwrap_or_default();
    let message = format!("{prefix}{}: {}{repeated}", text(event.reason.as_ref()), text(event.message.as_ref()));
    let source = event.source.as_ref().and_then(|source| source.component.as_ref());
    let actor = text(source.or(event.reporting_component.as_ref()));
    Some(Entry::at(time, &message)?.warning_if(text(event.type_.as_ref()) == "Warning").by(actor))
}

fn text(field: Option<&String>) -> &str {
    field.map_or("", String::as_str)
}
