//! The output of `dfc explain --json` and of `--message-format json`.

use dfc::{Explanation, Label, Message, Position, StageInfo};
use serde_json::{Map, Value, json};

pub fn explanation(explanation: &Explanation) -> Value {
    let repetitions: Map<String, Value> =
        explanation.repetitions.iter().map(|(node, count)| (node.clone(), json!(count))).collect();
    let queues = explanation.queues.iter();
    let queues = queues.map(|queue| json!({ "node": queue.node, "field": queue.field, "capacity": queue.capacity }));
    let clones = explanation.clones.iter().map(|clone| {
        json!({ "node": clone.node, "field": clone.field, "type": clone.ty, "reason": clone.reason, "line": clone.line })
    });
    let latencies = explanation.latencies.iter().map(|latency| {
        let inputs: Map<String, Value> =
            latency.inputs.iter().map(|(entry, count)| (entry.clone(), json!(count))).collect();
        json!({ "node": latency.node, "inputs": inputs })
    });
    let vectors = explanation.vectors.iter();
    let vectors = vectors.map(|(node, why)| json!({ "node": node, "vectorises": why.is_none(), "reason": why }));
    let stage = |stage: &StageInfo| {
        let nodes = stage.nodes.iter().map(|(node, reason)| json!({ "node": node, "reason": reason }));
        json!({ "kind": stage.kind.to_string(), "nodes": nodes.collect::<Value>() })
    };
    json!({
        "stages": explanation.stages.iter().map(stage).collect::<Value>(),
        "cluster": explanation.cluster.iter().map(stage).collect::<Value>(),
        "order": explanation.order,
        "blocks": explanation.blocks,
        "vectors": vectors.collect::<Value>(),
        "repetitions": repetitions,
        "queues": queues.collect::<Value>(),
        "latencies": latencies.collect::<Value>(),
        "clones": clones.collect::<Value>(),
    })
}

pub fn message(Message { is_error, text, labels, notes, helps, rendered, .. }: &Message) -> Value {
    let position = |at: Position| json!({ "line": at.line, "column": at.column });
    let labels = labels.iter().map(|Label { location, text, .. }| {
        json!({ "file": location.file, "start": position(location.start), "end": position(location.end), "text": text })
    });
    let (severity, labels) = (if *is_error { "error" } else { "warning" }, labels.collect::<Value>());
    json!({ "severity": severity, "message": text, "labels": labels, "notes": notes, "helps": helps, "rendered": rendered })
}

pub fn wrong_call(text: &str) -> Value {
    json!({ "severity": "error", "message": text, "labels": [], "notes": [], "helps": [], "rendered": format!("error: {text}") })
}
