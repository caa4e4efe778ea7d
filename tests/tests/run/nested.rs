//! Borrowed fields in nested gathers, in a loop that changes them, and at a join inside a gather.

use std::str::Chars;
use std::sync::Arc;

use dfc_runtime::{Splay, Threads};

mod nested {
    dfc_runtime::include_flow!("nested_threads");
}

struct App;

impl nested::Nodes for App {
    fn read(&self, texts: &mut Vec<String>) -> Option<String> {
        texts.pop()
    }
    fn lines<'a>(&'a self, text: &'a str, out: &mut impl Splay<&'a str>) {
        out.extend(text.lines());
    }
    fn cells<'a>(&'a self, line: &'a str, out: &mut impl Splay<&'a str>) {
        out.extend(line.split(','));
    }
    fn row<'a>(&'a self, cell: &[&'a str]) -> &'a str {
        cell[cell.len() - 1]
    }
    fn page(&self, last: Vec<&str>, pages: &mut Vec<String>) {
        pages.push(last.join("|"));
    }
    fn open<'a>(&'a self, text: &'a str) -> Chars<'a> {
        text.chars()
    }
    fn next(&self, letters: &mut Chars<'_>, count: &mut u32) -> bool {
        letters.next().inspect(|_| *count += 1).is_some()
    }
    fn words<'a>(&'a self, text: &'a str, out: &mut impl Splay<&'a str>) {
        out.extend(text.split([',', '\n']));
    }
    fn whole<'a>(&'a self, word: &'a str) -> &'a str {
        word
    }
    fn cut<'a>(&'a self, word: &'a str) -> &'a str {
        &word[2..]
    }
    fn size(&self, word: &str) -> usize {
        word.len()
    }
    fn pick<'a>(&'a self, whole: &'a str, size: usize) -> &'a str {
        &whole[..size]
    }
    fn parts(&self, part: &[&str], parts: &mut Vec<String>) {
        parts.push(part.join("|"));
    }
    fn pack(&self, text: &str) -> nested::PackOut {
        nested::PackOut { rank: -i64::try_from(text.len()).unwrap(), name: text.into(), bytes: text.as_bytes().into() }
    }
    fn note(&self, _: Arc<str>, seen: &mut Option<u32>) {
        *seen = Some(1);
    }
    fn unpack(&self, _: i64, bytes: &[u8], sizes: &mut Vec<usize>) {
        sizes.push(bytes.len());
    }
}

#[test]
fn every_executor_gives_the_same() {
    for executor in 0..3 {
        let (texts, (pages, count, parts, seen, sizes)) =
            (vec!["abc,de\nfghi".to_owned(), "xyz".to_owned()], Default::default());
        let mut flow = nested::Flow::new(App, nested::State { texts, pages, count, parts, seen, sizes });
        let cluster = dfc_runtime::Cluster::new(dfc_tests::free_ports(1).iter().map(u16::to_string), 0);
        match executor {
            0 => flow.run(),
            1 => flow.run_threads(Threads::new(3).batch(1)),
            _ => flow.run_cluster(&cluster),
        }
        .unwrap();
        let state = flow.into_state();
        assert_eq!(state.pages, ["xyz", "de|fghi"]);
        assert_eq!(state.count, 14);
        assert_eq!(state.parts, ["x", "a|de|fg"]);
        assert_eq!(state.sizes.iter().collect::<Vec<_>>(), [&[11], &[3]]);
    }
}
