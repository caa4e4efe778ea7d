//! The clauses about time in each of the tools.

use crate::Folder;
use crate::graph::texts;

pub const FLOW: &str = "node Sale     () => (ts: u64, country: String, cents: u64);
node Request  () => (id: u64, path: String, ts: u64);
node Response () => (id: u64, status: u16, ts: u64);
aggregate Revenue (ts: u64, country: &str, cents: u64) by country at ts in ms late 5s ahead 1h quiet 9s last 5min
    every 1min => (total = sum(cents)) top 10 by total;
aggregate Visit (ts: u64) at ts in ms idle 30s until at first + 100 => (first = min(ts));
node join(id) Log (id: u64, keep path: &str, status: u16, ts: u64) => () at ts in ms within 30s;
node Store        (batch total: Vec<u64> upto 100 within 200ms)    => ();
node Check        ()                                               => ();
door Sale -> Revenue & Visit;
final Revenue -> Store;
final Visit -> Check;
door Request -> Log;
door Response -> Log;
handle error Revenue, Visit, Log -> drop;
every 1s Check;
";

#[test]
fn the_formatter_spaces_and_wraps_them() {
    let squeeze =
        |text: String, mark: &&str| text.replace(&format!(" {mark}"), mark).replace(&format!("{mark} "), mark);
    let words = FLOW.split_whitespace().collect::<Vec<_>>().join(" ").replace("; ", ";\n");
    let folder = Folder::with_flow(["(", ")", "=>", "+", ","].iter().fold(words, squeeze));
    folder.dfc("fmt flow.df", 0);
    assert_eq!(folder.read("flow.df"), FLOW);
}

#[test]
fn explain_lists_them_with_the_sources_of_each_watermark() {
    let (text, _) = Folder::with_flow(FLOW).dfc("explain flow.df", 0);
    let expected = "time:
  timer of Check  every 1s
  Store           batch upto 100 within 200ms
  Revenue         at ts in ms late 5s ahead 1h quiet 9s last 5min every 1min top 10 by total with the watermark of Sale
  Visit           at ts in ms idle 30s until at first + 100 with the watermark of Sale
  Log             at ts in ms within 30s with the watermark of Request, Response
";
    assert!(text.contains(expected) && !text.contains("only at the start"), "{text}");
}

#[test]
fn a_picture_has_them_in_the_boxes() {
    let found = texts(&Folder::with_flow(FLOW).dfc("graph flow.df", 0).0, "text");
    let wanted = ["late 5s", "every 1min", "top 10 by total", "idle 30s", "keep path", "batch upto 100", "every 1s"];
    assert!(wanted.iter().all(|text| found.iter().any(|own| own == text)), "{found:?}");
}
