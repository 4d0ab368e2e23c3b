use super::*;
use crate::formats::reader::{outline, read_all};
use crate::model::Event;

fn events_from(first_call: usize) -> Vec<Event> {
    let calls: Vec<Value> =
        serde_json::from_str(include_str!("../../../tests/data/pling/calls.json")).unwrap();
    let records: Vec<String> = calls[first_call - 1..]
        .iter()
        .map(Value::to_string)
        .collect();
    read_all(&FORMATS[0], records.iter().map(String::as_str))
}

#[test]
fn each_request_is_exact_and_tools_come_and_go() {
    let (mut requests, mut inactive) = (Vec::new(), Vec::new());
    for event in events_from(1) {
        match event.fact {
            Fact::Request { request, .. } => {
                requests.push((request.messages.len(), request.tools.unwrap().len()))
            }
            Fact::Setup(Setup {
                inactive_tools: Some(tools),
                ..
            }) => inactive.push(tools.len()),
            _ => {}
        }
    }
    assert_eq!(requests, [(1, 3), (3, 4), (5, 3)]);
    assert_eq!(inactive, [1, 0, 1]);
}

#[test]
fn evicted_calls_are_a_gap_and_their_steps_come_from_the_history() {
    let steps = |first_call| {
        let mut steps = outline(&events_from(first_call));
        steps.retain(|step| !step.starts_with("model"));
        steps
    };
    let (whole, evicted) = (steps(1), steps(3));
    assert_eq!(whole.len(), 7);
    assert_eq!(
        evicted[0],
        "gap 2 model calls before call 3 evicted from the trace"
    );
    assert_eq!(evicted[1..], whole);
}
