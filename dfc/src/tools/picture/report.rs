//! One page that shows a profile: the picture with its hot path, the tables, and what limits the speed-up.
#![expect(clippy::cast_precision_loss, reason = "the figures are rounded for reading")]

use html_escape::encode_quoted_attribute as escape;

use super::profile::Profile;
use super::{MARK, Picture, Shape, printable, svg};
use crate::diagnostic::{Error, list};
use crate::place::StageKind;
use crate::prelude::*;

pub fn page(picture: &mut Picture, mut profile: Profile) -> Result<String, Error> {
    let boxes = picture.boxes.iter().enumerate().filter(|(_, node)| node.shape != Shape::Stub);
    let numbers: HashMap<String, usize> = boxes.map(|(number, node)| (node.name.clone(), number)).collect();
    // A profile lists the built-in `stop`, which is no node of the picture.
    profile.nodes.retain(|node| node.name != "stop" || numbers.contains_key("stop"));
    let profile = &profile;
    if let Some(node) = profile.nodes.iter().find(|node| !numbers.contains_key(&node.name)) {
        let [node, flow] = [&node.name, &profile.flow].map(|text| printable(text));
        let message =
            format!("the profile is of another flow: {flow} had a node `{node}`, and {} has none", picture.name);
        return Err(Error::call(message));
    }
    let counted: BTreeSet<_> = profile.edges.iter().map(|edge| [edge.from.clone(), edge.to.clone()]).collect();
    if let Some([from, to]) = counted.symmetric_difference(&picture.edges).next() {
        let edge = printable(&format!("{from} -> {to}"));
        let message = format!("the flow has changed since the profile was made: only one of them has `{edge}`");
        return Err(Error::call(message));
    }
    let total = profile.nodes.iter().map(|node| node.nanoseconds as f64).sum::<f64>();
    heat(picture, profile, &numbers, total);
    // The tables are of use even where the picture is too large.
    let drawing = svg::draw(picture).unwrap_or_else(|error| {
        format!("<p>No picture: {}</p>", escape(error.to_string().trim_start_matches("error: ")))
    });

    let nodes = profile.nodes.iter().sorted_by_key(|node| std::cmp::Reverse(node.nanoseconds)).collect_vec();
    let rows = nodes.iter().map(|node| {
        let (time, each) = (node.nanoseconds as f64, node.nanoseconds as f64 / node.firings.max(1) as f64);
        let share = (time.to_string(), percent(time, total));
        let [time, each] = [time, each].map(|it| (it.to_string(), duration(it)));
        vec![name(&node.name), number(node.firings), number(node.failures), time, each, share]
    });
    let nodes = table("Nodes", &["Node", "Firings", "Failures", "Time", "Each", "Share"], rows);
    let rows = profile.nodes.iter().filter(|node| node.waiting_nanoseconds > 0).map(|node| {
        let time = node.waiting_nanoseconds as f64;
        let [time, each] = [time, time / node.firings.max(1) as f64].map(|it| (it.to_string(), duration(it)));
        vec![name(&node.name), time, each]
    });
    let waiting = table("Waiting, apart from the time above", &["Node", "All firings", "Each"], rows);
    let rows = profile.queues.iter().map(|queue| {
        vec![name(&format!("{}.{}", queue.node, queue.field)), number(queue.peak), number(queue.capacity)]
    });
    let queues = table("Queues, in elements", &["Queue", "Peak", "Capacity"], rows);
    let rows = profile.watermarks.iter().map(|it| {
        let shard = it.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
        let time = it.time.map_or("none".to_owned(), |time| time.to_string());
        vec![
            name(&it.node),
            name(&(it.source.clone().unwrap_or("all".to_owned()) + &shard)),
            name(&time),
            number(it.late),
        ]
    });
    let watermarks = table("Watermarks", &["Node", "Source", "Watermark", "Late events"], rows);
    let (title, limit) = (escape(&picture.name), escape(&limit(picture, profile, total)).into_owned());
    Ok(format!(
        "<!DOCTYPE html>\n<!-- {MARK} -->\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
        <title>Profile of {title}</title><style>{}</style></head><body>\n<h1>Profile of {title}</h1>\n<p>The nodes took {} in all. <span id=\"limit\">{limit}</span></p>\n\
        <main><figure>{drawing}<figcaption>Darker nodes took longer. The violet path carried the most events through the slowest.</figcaption></figure>\n\
        <section>{nodes}{waiting}{queues}{watermarks}</section></main>\n<script>{}</script></body></html>\n",
        include_str!("report.css"),
        duration(total),
        include_str!("report.js"),
    ))
}

fn heat(picture: &mut Picture, profile: &Profile, numbers: &HashMap<String, usize>, total: f64) {
    let slowest = profile.nodes.iter().max_by_key(|node| node.nanoseconds).filter(|node| node.nanoseconds > 0);
    picture.boxes.iter_mut().for_each(|node| node.fill = None);
    for node in &profile.nodes {
        let own = &mut picture.boxes[numbers[&node.name]];
        let share = node.nanoseconds as f64 / slowest.map_or(1, |node| node.nanoseconds) as f64;
        own.fill = Some(format!("hsl(25,95%,{:.0}%)", 100.0 - 32.0 * share));
        own.details.push(format!("{}, {}", duration(node.nanoseconds as f64), percent(node.nanoseconds as f64, total)));
    }
    let ends = |edge: &super::profile::Edge| Some(([*numbers.get(&edge.from)?, *numbers.get(&edge.to)?], edge.events));
    let events: HashMap<[usize; 2], u64> = profile.edges.iter().filter_map(ends).collect();
    let mut alike: HashMap<[usize; 2], usize> = HashMap::new();
    picture.arrows.iter().for_each(|arrow| *alike.entry(arrow.ends).or_default() += 1);
    for arrow in &mut picture.arrows {
        let shared =
            if alike[&arrow.ends] > 1 { format!(" over {} arrows", alike[&arrow.ends]) } else { String::new() };
        arrow.label.extend(events.get(&arrow.ends).map(|&count| format!("{} ×{shared}", number(count).1)));
    }
    for side in [0, 1] {
        let mut at = slowest.map(|node| numbers[&node.name]);
        while let Some(node) = at {
            let onward =
                picture.arrows.iter_mut().filter(|arrow| arrow.ends[side] == node && !arrow.goes_back && !arrow.is_hot);
            let busiest = onward
                .filter_map(|arrow| Some((*events.get(&arrow.ends).filter(|&&count| count > 0)?, arrow)))
                .max_by_key(|(count, _)| *count);
            at = busiest.map(|(_, arrow)| {
                arrow.is_hot = true;
                arrow.ends[1 - side]
            });
        }
    }
}

/// One thread at a time runs a feeder or an ordered stage, so no run is shorter than the slowest of those.
fn limit(picture: &Picture, profile: &Profile, total: f64) -> String {
    let times: HashMap<&str, f64> = profile.nodes.iter().map(|node| (&*node.name, node.nanoseconds as f64)).collect();
    let serial = picture.stages.iter().zip(1..);
    let serial = serial.filter(|(stage, _)| matches!(stage.kind, StageKind::Feeder | StageKind::Ordered));
    let timed = serial.map(|(stage, number)| {
        (stage.nodes.iter().filter_map(|(node, _)| times.get(&**node)).sum::<f64>(), stage, number)
    });
    let Some((time, stage, number)) =
        timed.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|slowest| slowest.0 > 0.0)
    else {
        let no_stages = "It has no stages, since it cannot run on threads as it is.";
        return if picture.stages.is_empty() { no_stages } else { "No ordered stage took any time." }.to_owned();
    };
    let reasons = stage.nodes.iter().take(5).map(|(node, reason)| (node, reason.as_deref().unwrap_or("is in it")));
    let nodes = reasons.map(|(node, reason)| format!("{node} {}", reason.replace('`', "")));
    let (most, share, nodes) = (total / time, percent(time, total), list(nodes, "and"));
    let cause = format!("It has {share} of the time, and one thread at a time runs it: {nodes}.");
    format!("On threads, stage {number} limits the speed-up to {most:.1} times. {cause}")
}

/// What a cell is sorted by, and what it shows.
type Cell = (String, String);

fn name(name: &str) -> Cell {
    (printable(name), printable(name))
}

fn number(count: u64) -> Cell {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    (digits.clone(), groups.join(","))
}

fn duration(nanoseconds: f64) -> String {
    let mut units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter();
    let (size, unit) = units.find(|&(size, _)| nanoseconds >= size).unwrap_or((1.0, "ns"));
    format!("{:.1} {unit}", nanoseconds / size)
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", 100.0 * part / whole.max(1.0))
}

fn table(caption: &str, heads: &[&str], rows: impl Iterator<Item = Vec<Cell>>) -> String {
    let cell = |(key, text): &(String, String)| format!("<td data-key=\"{}\">{}</td>", escape(key), escape(text));
    let body = rows.map(|row| format!("<tr>{}</tr>\n", row.iter().map(cell).join(""))).join("");
    let heads = heads.iter().map(|head| format!("<th><button>{head}</button></th>")).join("");
    if body.is_empty() {
        body
    } else {
        format!("<table><caption>{caption}</caption><thead><tr>{heads}</tr></thead><tbody>\n{body}</tbody></table>\n")
    }
}
