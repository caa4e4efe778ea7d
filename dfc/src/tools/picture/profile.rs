//! What an instrumented run has written.

use serde::Deserialize;

use crate::diagnostic::Error;

const FORMAT: u64 = 1;

#[derive(Deserialize)]
pub struct Profile {
    #[serde(rename = "dfc_profile")]
    format: u64,
    pub flow: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub queues: Vec<Queue>,
    #[serde(default)]
    pub watermarks: Vec<Watermark>,
}

#[derive(Deserialize)]
pub struct Node {
    pub name: String,
    pub firings: u64,
    pub failures: u64,
    pub nanoseconds: u64,
    #[serde(default)]
    pub waiting_nanoseconds: u64,
}

#[derive(Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub events: u64,
}

#[derive(Deserialize)]
pub struct Queue {
    pub node: String,
    pub field: String,
    pub capacity: u64,
    pub peak: u64,
}

/// That of one source at a node or, with no source, that of the node.
#[derive(Deserialize)]
pub struct Watermark {
    pub node: String,
    pub source: Option<String>,
    pub shard: Option<u64>,
    #[serde(rename = "watermark")]
    pub time: Option<i128>,
    pub late: u64,
}

pub fn read(text: &str) -> Result<Profile, Error> {
    let profile: Profile = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Error::call(format!("this is not a profile that an instrumented flow has written: {error}"))
    })?;
    if profile.format > FORMAT {
        return Err(Error::call(format!("this profile has format {}, which needs a later dfc", profile.format)));
    }
    Ok(profile)
}
